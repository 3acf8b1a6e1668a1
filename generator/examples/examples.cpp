// The example networks. Their tensors are named as NN-512 names them, because the names order the
// parameters: changing one would break users' parameter files.

#include "examples/examples.h"

#include "support/embedded.h"
#include "support/error.h"
#include "support/text.h"

#include <array>
#include <filesystem>

namespace ingot {
namespace {

using Stages = std::array<int, 4>;

/// Writes statements. Each method takes the names of tensors and returns that of its result.
class Builder {
public:
    Builder(std::string_view name, std::string_view paper, std::string_view epsilon)
        : text_(fmt::format("# {}\nConfig Prefix={}\nInput ToTensor=image Channels=3 Height=224 Width=224\n",
                            paper, name)),
          epsilon_(epsilon)
    {
    }

    std::string conv(const std::string &from, int channels, int size, int stride = 1, int groups = 1)
    {
        std::string keys = fmt::format("ToChannels={0} FilterH={1} FilterW={1}", channels, size);
        if (stride > 1)
            keys += fmt::format(" StrideH={0} StrideW={0}", stride);
        if (size > 1)
            keys += fmt::format(" PaddingH={0} PaddingW={0}", size / 2);
        if (groups > 1)
            keys += fmt::format(" Groups={}", groups);
        const std::string stem = std::string(size == 1 ? "one" : "three") + (stride > 1 ? "DS" : "");
        return layer("Conv", from, size == 7 ? "sevenDS" : numbered(stem), keys);
    }

    std::string norm(const std::string &from)
    {
        return layer("BatchNorm", from, numbered("bn"), "Epsilon=" + epsilon_);
    }
    std::string relu(const std::string &from)
    {
        return layer("Activation", from, numbered("relu"), "Kind=ReLU");
    }
    std::string norm_relu(const std::string &from) { return relu(norm(from)); }
    std::string pool(const std::string &from, const std::string &keys)
    {
        return layer("Pooling", from, numbered("pool"), keys);
    }

    std::string join(const std::string &statement, const std::string &first, const std::string &second)
    {
        std::string name = numbered(lower_case(statement));
        text_ +=
            fmt::format("{} FromTensor1={} FromTensor2={} ToTensor={}\n", statement, first, second, name);
        return name;
    }

    std::string stem(const std::string &from)
    {
        return pool(norm_relu(conv(from, 64, 7, 2)), "Kind=Max3x3Stride2 PaddingH=1 PaddingW=1");
    }

    /// Ends the network, and returns its text.
    std::string classify(const std::string &from)
    {
        layer("FullyConnected", pool(from, "Kind=AvgGlobal"), "fc", "ToChannels=1000");
        return text_ + "Softmax FromTensor=fc ToTensor=prob\nOutput FromTensor=prob\n";
    }

private:
    std::string numbered(const std::string &stem) { return stem + std::to_string(++counts_[stem]); }

    std::string layer(std::string_view statement, const std::string &from, std::string to,
                      const std::string &keys)
    {
        text_ += fmt::format("{} FromTensor={} ToTensor={} {}\n", statement, from, to, keys);
        return to;
    }

    std::string text_;
    std::string epsilon_;
    std::map<std::string, int> counts_;
};

struct Bottleneck {
    int width; ///< in the first stage
    int groups;
    bool stride_on_3x3;
};

std::string residual_stages(Builder &b, std::string x, const Stages &stages, Bottleneck kind)
{
    for (int stage = 0; stage < 4; stage++)
        for (int block = 0; block < stages[stage]; block++) {
            const int stride = stage > 0 && block == 0 ? 2 : 1;
            const int width = kind.width << stage;
            const int channels = 256 << stage;
            const std::string shortcut = block == 0 ? b.norm(b.conv(x, channels, 1, stride)) : x;
            x = b.norm_relu(b.conv(x, width, 1, kind.stride_on_3x3 ? 1 : stride));
            x = b.norm_relu(b.conv(x, width, 3, kind.stride_on_3x3 ? stride : 1, kind.groups));
            x = b.relu(b.join("Add", shortcut, b.norm(b.conv(x, channels, 1))));
        }
    return x;
}

std::string resnet(std::string_view name, const Stages &stages)
{
    Builder b(name, "He et al., Deep Residual Learning for Image Recognition, 2015", "0.00001");
    return b.classify(residual_stages(b, b.stem("image"), stages, {64, 1, false}));
}

std::string resnext(std::string_view name, const Stages &stages)
{
    Builder b(name, "Xie et al., Aggregated Residual Transformations for Deep Neural Networks, 2016 (32x4d)",
              "0.00002");
    return b.classify(residual_stages(b, b.stem(b.norm("image")), stages, {128, 32, true}));
}

std::string densenet(std::string_view name, const Stages &stages)
{
    constexpr int growth = 32;
    Builder b(name, "Huang et al., Densely Connected Convolutional Networks, 2016", "0.00001");
    std::string x = b.stem("image");
    int channels = 2 * growth;
    for (int stage = 0; stage < 4; stage++) {
        if (stage > 0) {
            channels /= 2;
            x = b.pool(b.conv(b.norm_relu(x), channels, 1), "Kind=Avg2x2Stride2");
        }
        for (int block = 0; block < stages[stage]; block++, channels += growth)
            x = b.join("Concat", x, b.conv(b.norm_relu(b.conv(b.norm_relu(x), 4 * growth, 1)), growth, 3));
    }
    return b.classify(b.norm_relu(x));
}

struct Example {
    std::string_view name;
    std::string (*build)(std::string_view name, const Stages &stages);
    Stages stages;
};

const std::vector<Example> examples = {
    {"ResNet50", resnet, {3, 4, 6, 3}},         {"ResNet101", resnet, {3, 4, 23, 3}},
    {"ResNet152", resnet, {3, 8, 36, 3}},       {"DenseNet121", densenet, {6, 12, 24, 16}},
    {"DenseNet169", densenet, {6, 12, 32, 32}}, {"DenseNet201", densenet, {6, 12, 48, 32}},
    {"DenseNet265", densenet, {6, 12, 64, 48}}, {"ResNeXt50", resnext, {3, 4, 6, 3}},
    {"ResNeXt101", resnext, {3, 4, 23, 3}},     {"ResNeXt152", resnext, {3, 8, 36, 3}},
};

} // namespace

std::vector<std::string> example_names()
{
    std::vector<std::string> names = names_of(examples);
    for (const auto &[path, text] : embedded_files())
        if (path.starts_with("graphs/"))
            names.push_back(std::filesystem::path(path).stem());
    return names;
}

std::string example_graph(const std::string &name)
{
    if (const Example *example = find_named(examples, name))
        return example->build(example->name, example->stages);
    const auto file = embedded_files().find("graphs/" + name + ".graph");
    if (file == embedded_files().end())
        fail("there is no example {}{}", in_quotes(name), suggestion_or_list(name, example_names()));
    return std::string(file->second);
}

} // namespace ingot
