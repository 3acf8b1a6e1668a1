#include "support/random.h"

#include "language/parse.h"
#include "passes/passes.h"

#include <set>

namespace ingot::test {
namespace {

constexpr Int most_elements = 50'000;

/// Draws statements freely, and keeps those that ingot's own checks accept.
class GraphDrawer {
public:
    explicit GraphDrawer(Random &random) : random_(random)
    {
        text_ = "Config Prefix=Drawn";
        if (random.one_in(3))
            text_ += fmt::format(" MaxBatch={}", random.pick({1, 2, 3, 7, 13}));
        if (random.one_in(6))
            text_ += " Precision=Int16";
        // Small caches bring out strips and chunks on small tensors.
        if (random.one_in(2))
            text_ +=
                fmt::format(" L1DataCachePerThread=1k L2CachePerThreadExL1={0}k L3CachePerThreadExL1L2={0}k",
                            random.pick({1, 8, 64}));
        text_ += '\n';
        Shape shape;
        do
            shape = {{channels(), side(), side()}};
        while (shape.elements() > most_elements);
        add_input(shape);
    }

    std::string draw()
    {
        for (const Int goal = random_.between(3, 14); std::ssize(shapes_) < goal || is_input_.back();)
            random_.one_in(12) ? add_pattern() : add_layer();
        return text_ + outputs(unread_, 7);
    }

private:
    Int channels()
    {
        return random_.pick({1, 2, 3, 4, 7, 8, 12, 15, 16, 17, 24, 32, 33, 48, 64, 65, 80, 96, 130});
    }
    Int side() { return random_.one_in(6) ? 1 : random_.between(2, random_.one_in(5) ? 75 : 23); }
    size_t recent()
    {
        return random_.one_in(4) ? random_.between(0, std::ssize(shapes_) - 1) : shapes_.size() - 1;
    }

    size_t add_input(const Shape &shape, const char *statement = "Input")
    {
        text_ += fmt::format("{} ToTensor=t{} Shape={}\n", statement, shapes_.size(), shape.text());
        unread_.insert(shapes_.size());
        shapes_.push_back(shape);
        is_input_.push_back(true);
        return shapes_.size() - 1;
    }

    std::string conv_keys(Int inputs)
    {
        std::vector<Int> divisors;
        for (Int n = 1; n <= inputs; n++)
            if (inputs % n == 0)
                divisors.push_back(n);
        if (random_.one_in(8))
            return fmt::format("ToChannels={0} Groups={0}", inputs) + window_keys();
        const Int groups = random_.one_in(3) ? random_.pick(divisors) : 1;
        const Int outputs =
            groups == 1 ? channels() : groups * random_.pick({inputs / groups, 1, 2, 3, 5, 16, 20});
        std::string keys = fmt::format("ToChannels={} Groups={}", outputs, groups);
        if (const Int size = random_.pick({0, 1, 3}); size > 0)
            return keys + fmt::format(" FilterH={0} FilterW={0} PaddingH={1} PaddingW={1}", size,
                                      random_.between(0, size / 2));
        return keys + window_keys();
    }

    std::string window_keys()
    {
        std::string keys = random_.one_in(4) ? fmt::format(" PaddingBottom={}", random_.between(0, 2)) : "";
        for (const char axis : {'H', 'W'}) {
            keys += fmt::format(" Filter{}={}", axis, random_.pick({1, 1, 2, 3, 3, 4, 5, 7, 11}));
            keys += fmt::format(" Stride{}={}", axis, random_.pick({1, 1, 1, 2, 2, 3, 5}));
            keys += fmt::format(" Padding{}={}", axis, random_.pick({0, 0, 1, 1, 2, 4}));
            keys += fmt::format(" Dilation{}={}", axis, random_.pick({1, 1, 1, 2, 3}));
        }
        return keys;
    }

    std::string rearrangement(const Shape &in)
    {
        const Int axis = random_.one_in(2) ? 0 : random_.between(0, in.rank() - 1), size = in.sizes[axis];
        std::vector<Int> order = count_up(in.rank());
        for (Int i = 0; i < in.rank(); i++)
            std::swap(order[i], order[random_.between(0, i)]);
        const std::vector<Shape> reshaped = {{{in.channels(), in.width(), in.height()}},
                                             {{in.elements(), 1, 1}},
                                             {{in.width(), in.channels(), in.height()}},
                                             {{2, in.channels() / 2, in.height(), in.width()}}};
        return random_.pick<std::string>(
            {fmt::format("Transpose Order={}", fmt::join(order, ",")),
             "Reshape Shape=" + random_.pick(reshaped).text(),
             fmt::format("Slice Axis={} Start={} Count={} Step={}", axis, random_.between(0, size / 2),
                         random_.between(1, (size + 1) / 2), random_.pick({1, 1, 1, 2, -1}))});
    }

    /// An Input or a Constant that broadcasts to `shape`.
    size_t add_operand(Shape shape)
    {
        const Int kind = random_.between(0, 2);
        for (Int axis = 0; axis < shape.rank(); axis++)
            if (kind == 0 ? axis > 0 : kind == 1 && random_.one_in(2))
                shape.sizes[axis] = 1;
        return add_input(shape, random_.one_in(3) ? "Constant" : "Input");
    }

    std::string unary_layer(const Shape &in)
    {
        switch (random_.between(0, 20)) {
        case 0:
            return random_.pick<std::string>({"Scale", "PRelu"});
        case 1:
        case 2:
            return "BatchNorm Epsilon=1e-3";
        case 3:
        case 4:
            return "Activation Kind=" +
                   random_.pick<std::string>({"ReLU", "ReLU Param=-0.3", "ReLU Param=1.5", "SiLU", "GELU",
                                              "GELUTanh", "Sigmoid", "Tanh", "Clip Min=-0.4 Max=3",
                                              "HardSigmoid", "HardSwish", "Linear Param=-2 Offset=1", "Erf"});
        case 5:
            return "Pooling Kind=" +
                   random_.pick<std::string>({"Max2x2Stride2", "Avg2x2Stride2 PaddingW=1", "AvgGlobal",
                                              "Max3x3Stride2 PaddingH=2 PaddingW=1", "MaxGlobal",
                                              "Avg3x3Stride2 PaddingH=1 PaddingW=2"});
        case 6:
            return random_.one_in(2) ? random_.pick<std::string>({"Softmax", "Softmax Log=Yes"})
                                     : fmt::format("FullyConnected ToChannels={}", channels());
        case 7:
            return fmt::format("Hadamard FactorSize={}{} Transpose={}", random_.pick({1, 1, 3, 5, 17}),
                               random_.pick<std::string>({"", "", " ToChannels=48", " ToChannels=256"}),
                               random_.pick<std::string>({"No", "Yes"}));
        case 8:
            return fmt::format("QuantizedLinear ToChannels={} {}", random_.pick({7, 32, 48, 64, 256}),
                               random_format_keys(random_.pick(formats()), random_, random_.one_in(3)));
        case 9:
            return "ConvTranspose " + conv_keys(in.channels()) +
                   fmt::format(" OutputPaddingW={}", random_.between(0, 2));
        case 10:
            return random_.pick<std::string>(
                       {"Pooling Kind=Max", "Pooling Kind=Avg", "Pooling Kind=Avg CountPadding=Yes"}) +
                   random_.pick<std::string>({"", " RoundUp=Yes"}) + window_keys();
        case 11:
            return random_.one_in(2)
                       ? fmt::format("Resize Height={} Width={} Mode={}", side(), side(),
                                     random_.pick<std::string>({"Nearest", "Linear", "Cubic Antialias=Yes"}))
                       : fmt::format(
                             "Pad PaddingH={} PaddingRight={} Mode={}", random_.between(0, 3),
                             random_.between(0, 3),
                             random_.pick<std::string>({"Constant Value=2", "Reflect", "Edge", "Wrap"}));
        case 12:
        case 13:
        case 14:
            return rearrangement(in);
        default:
            return "Conv " + conv_keys(in.channels());
        }
    }

    void add_layer()
    {
        std::vector<size_t> reads = {recent()};
        std::string line;
        if (random_.one_in(3)) {
            const bool fresh = random_.one_in(3);
            reads.push_back(fresh ? add_operand(shapes_[reads[0]])
                                  : random_.between(0, std::ssize(shapes_) - 1));
            std::swap(reads[0], reads[random_.between(0, 1)]);
            const std::string statement =
                fresh || random_.one_in(2)
                    ? random_.pick<std::string>({"Add", "Add", "Mul", "Sub", "Min", "Max"}) + " Broadcast=Yes"
                    : fmt::format("Concat Axis={}", random_.pick({0, 0, 0, 1, 2}));
            line = fmt::format("{} FromTensor1=t{} FromTensor2=t{}", statement, reads[0], reads[1]);
        } else {
            line = fmt::format("{} FromTensor=t{}", unary_layer(shapes_[reads[0]]), reads[0]);
        }
        try_layer(fmt::format("{} ToTensor=t{}\n", line, shapes_.size()), reads);
    }

    /// Layers that a pass looks for together, and that chance would seldom draw.
    void add_pattern()
    {
        const size_t source = recent();
        const auto add = [&](const std::string &layer, size_t from) {
            try_layer(fmt::format("{} FromTensor=t{} ToTensor=t{}\n", layer, from, shapes_.size()), {from});
            return shapes_.size() - 1;
        };
        if (random_.one_in(3)) {
            add("Transpose Order=1,2,0", add("Softmax", add("Transpose Order=2,0,1", source)));
            return;
        }
        const std::string window =
            random_.one_in(3) ? window_keys() : fmt::format(" FilterH={0} FilterW={0}", random_.pick({1, 3}));
        for (Int i = random_.between(2, 3); i > 0; i--) {
            const size_t conv =
                add(fmt::format("Conv ToChannels={}{}", random_.pick({16, 32, 48, 21}), window), source);
            add("Activation Kind=ReLU", random_.one_in(2) ? add("BatchNorm", conv) : conv);
        }
    }

    void try_layer(const std::string &line, const std::vector<size_t> &reads)
    {
        std::set<size_t> unread = unread_;
        for (const size_t id : reads)
            unread.erase(id);
        unread.insert(shapes_.size());
        try {
            const Shape shape =
                infer_shapes(parse({"", text_ + line + outputs(unread, 0)})).nodes.back().shape;
            if (shape.elements() > most_elements || shape.channels() > 400)
                return;
            shapes_.push_back(shape);
        } catch (const UserError &) {
            return;
        }
        text_ += line;
        unread_ = unread;
        is_input_.push_back(false);
    }

    /// For the tensors that nothing reads, and one in `rarity` of the others.
    std::string outputs(const std::set<size_t> &unread, Int rarity)
    {
        std::string text;
        for (size_t id = 0; id <= *unread.rbegin(); id++)
            if (unread.contains(id) || (rarity > 0 && !is_input_[id] && random_.one_in(rarity)))
                text += fmt::format("Output FromTensor=t{}\n", id);
        return text;
    }

    Random &random_;
    std::string text_;
    std::vector<Shape> shapes_;
    std::vector<bool> is_input_;
    std::set<size_t> unread_;
};

} // namespace

std::string random_format_keys(const Format &format, Random &random, bool allow_rounding)
{
    const char *rounded = format.has_codes() ? "Int8" : format.name == "BF16" ? "BFloat16" : nullptr;
    const bool rounds = allow_rounding && rounded != nullptr && random.one_in(2);
    std::string keys = fmt::format("Format={} Activations={}", format.name, rounds ? rounded : "Float");
    if (format.family == Family::Gptq)
        keys += random.pick<std::string>({" Zeros=V2", ""}) +
                random.pick<std::string>({"", " GroupSize=16", " GroupSize=32", " GroupSize=128",
                                          " GroupSize=40", " GroupSize=3"});
    return keys;
}

std::string random_graph(Random &random) { return GraphDrawer(random).draw(); }

} // namespace ingot::test
