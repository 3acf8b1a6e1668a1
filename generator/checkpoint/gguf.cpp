#include "checkpoint/gguf.h"

#include "checkpoint/bounds.h"
#include "formats.h"
#include "import/file_kind.h"
#include "support/files.h"
#include "support/text.h"

#include <array>
#include <bit>

namespace ingot {
namespace {

namespace fs = std::filesystem;

struct TensorType {
    std::string name;
    Int block = 0, block_bytes = 0; ///< 0 if unknown
};

TensorType tensor_type(Int number)
{
    for (const Format &format : formats())
        if (format.gguf_type == number)
            return {format.name, format.input_multiple, format.unit_bytes};
    static const std::map<Int, TensorType> others = {
        {0, {"F32", 1, 4}},         {3, {"Q4_1", 32, 20}},     {7, {"Q5_1", 32, 24}},
        {16, {"IQ2_XXS", 256, 66}}, {17, {"IQ2_XS", 256, 74}}, {18, {"IQ3_XXS", 256, 98}},
        {19, {"IQ1_S", 256, 50}},   {21, {"IQ3_S", 256, 110}}, {22, {"IQ2_S", 256, 82}},
        {24, {"I8", 1, 1}},         {25, {"I16", 1, 2}},       {26, {"I32", 1, 4}},
        {27, {"I64", 1, 8}},        {28, {"F64", 1, 8}},       {29, {"IQ1_M", 256, 56}},
        {34, {"TQ1_0", 256, 54}},   {35, {"TQ2_0", 256, 66}},  {39, {"MXFP4", 32, 17}},
        {40, {"NVFP4", 64, 36}},    {41, {"Q1_0", 128, 18}}};
    const auto found = others.find(number);
    return found != others.end() ? found->second : TensorType{fmt::format("type {}", number)};
}

Int number_at(const GgufMetadata &metadata, const std::string &key, Int fallback)
{
    const auto found = metadata.find(key);
    if (found == metadata.end())
        return fallback;
    const std::optional<Int> value = whole_number(found->second);
    if (!value)
        fail("{} is not a whole number", key);
    return *value;
}

/// Reads one file. Its functions are named after the parts of the format.
class Parser {
public:
    explicit Parser(std::string_view bytes) : whole_(bytes), rest_(bytes) {}

    GgufMetadata file(TensorStore &tensors)
    {
        version();
        const Int tensor_count = bounded(8, limits::checkpoint_tensors, "tensors");
        const Int entry_count = bounded(8, limits::metadata_entries, "metadata entries");
        GgufMetadata metadata;
        for (Int i = 0; i < entry_count; i++) {
            const std::string_view key = string();
            if (!metadata.emplace(key, value(number(4), 0)).second)
                fail("the metadata has {} twice", in_quotes(key));
        }
        std::vector<Description> descriptions;
        for (Int i = 0; i < tensor_count; i++)
            descriptions.push_back(description());

        const Int alignment = number_at(metadata, "general.alignment", 32);
        if (alignment > 1024 * mib || alignment < 1 || !std::has_single_bit(static_cast<uint64_t>(alignment)))
            fail("general.alignment is {}, which is not a power of two up to 2^30", alignment);
        const Int start = round_up(std::ssize(whole_) - std::ssize(rest_), alignment);
        const std::string_view data = whole_.substr(std::min(start, std::ssize(whole_)));
        for (const Description &described : descriptions)
            tensors.add(locate(described, data, alignment));
        return metadata;
    }

private:
    struct Description {
        StoredTensor tensor;
        TensorType type;
        Int offset = 0;
    };

    std::string_view take(Int count)
    {
        if (count > std::ssize(rest_))
            fail("this file is truncated or damaged: its header needs {} bytes at byte {}, where {} are left",
                 count, whole_.size() - rest_.size(), rest_.size());
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    /// Unsigned. It saturates, so that a limit can be checked afterwards.
    Int number(Int bytes)
    {
        uint64_t value = 0;
        take(bytes).copy(reinterpret_cast<char *>(&value), bytes);
        return static_cast<Int>(std::min<uint64_t>(value, std::numeric_limits<Int>::max()));
    }

    Int bounded(Int bytes, Int most, const char *what)
    {
        const Int count = number(bytes);
        if (count > most)
            fail("this file is damaged: it claims {} {}, and the limit is {}", count, what, most);
        return count;
    }

    std::string_view string() { return take(number(8)); }

    void version()
    {
        if (!whole_.starts_with("GGUF"))
            fail_as_wrong_kind(whole_, "GGUF");
        take(4);
        const Int found = number(4);
        if (found == 2 << 24 || found == 3 << 24)
            fail("this GGUF file is big-endian; convert it with gguf-convert-endian");
        if (found != 2 && found != 3)
            fail("this is GGUF version {}, but ingot reads versions 2 and 3", found);
    }

    enum Kind { float32 = 6, text = 8, array = 9, float64 = 12 };

    static Int scalar_bytes(Int kind)
    {
        constexpr std::array sizes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
        if (kind >= std::ssize(sizes))
            fail("this file is damaged: its metadata has a value of the unknown kind {}", kind);
        return sizes[kind];
    }

    std::string value(Int kind, Int depth)
    {
        constexpr size_t longest_kept = 256;
        if (kind == text)
            return std::string(string().substr(0, longest_kept));
        if (kind != array) {
            const Int bits = number(scalar_bytes(kind));
            return kind == float32 || kind == float64 ? "" : std::to_string(bits);
        }
        if (depth == limits::nesting)
            fail("its metadata is nested deeper than the limit of {}", limits::nesting);
        const Int item_kind = number(4);
        const Int count = number(8);
        if (const Int bytes = scalar_bytes(item_kind); bytes > 0)
            take(product({count, bytes}));
        else
            for (Int i = 0; i < count; i++)
                value(item_kind, depth + 1);
        return "";
    }

    Description description()
    {
        StoredTensor tensor{tensor_name(string())};
        for (Int axes = bounded(4, limits::tensor_rank, "axes in a tensor"); axes > 0; axes--)
            tensor.sizes.insert(tensor.sizes.begin(), number(8));
        TensorType type = tensor_type(number(4));
        tensor.type = type.name;
        return {std::move(tensor), std::move(type), number(8)};
    }

    static StoredTensor locate(const Description &described, std::string_view data, Int alignment)
    {
        const auto &[tensor, type, offset] = described;
        if (offset % alignment != 0)
            fail("this file is damaged: {} is at offset {}, which is not a multiple of {}", tensor.name,
                 offset, alignment);
        Int bytes = 0;
        if (type.block > 0) {
            const Int row = tensor.sizes.empty() ? 1 : tensor.sizes.back();
            if (row % type.block != 0)
                fail("this file is damaged: {} has rows of {}, but {} has blocks of {}", tensor.name, row,
                     type.name, type.block);
            bytes = product({product(tensor.sizes) / type.block, type.block_bytes});
        }
        if (bytes > std::ssize(data) - offset)
            fail("this file is truncated: {} needs {} bytes at offset {} of the data, which has {}",
                 tensor.name, bytes, offset, data.size());
        return {tensor.name, tensor.type, tensor.sizes, data.substr(offset, bytes)};
    }

    std::string_view whole_, rest_;
};

struct Part {
    GgufMetadata metadata;
    Int index = 0, count = 1;

    std::string ending() const { return fmt::format("-{:05}-of-{:05}.gguf", index + 1, count); }
};

Part read_part(const fs::path &path, TensorStore &tensors)
{
    const std::string_view bytes = tensors.map(path);
    return in_file(path, [&] {
        Part part{Parser(bytes).file(tensors)};
        part.index = number_at(part.metadata, "split.no", 0);
        // llama-gguf-split leaves a count of 0 in a file that it has merged.
        part.count = std::max<Int>(number_at(part.metadata, "split.count", 1), 1);
        if (part.index < 0 || part.index >= part.count || part.count > limits::checkpoint_files)
            fail("split.no is {} and split.count is {}, which is impossible or past the limit of {} files",
                 part.index, part.count, limits::checkpoint_files);
        if (part.count > 1 && !path.string().ends_with(part.ending()))
            fail("this is part {} of {}, so its name must end in {}", part.index + 1, part.count,
                 part.ending());
        return part;
    });
}

} // namespace

Gguf read_gguf(const fs::path &path)
{
    Gguf gguf;
    const Part named = read_part(path, gguf.tensors);
    gguf.metadata = named.metadata;
    if (named.count == 1)
        return gguf;
    const std::string stem = path.string().substr(0, path.string().size() - named.ending().size());
    for (Part wanted{{}, 0, named.count}; wanted.index < wanted.count; wanted.index++) {
        if (wanted.index == named.index)
            continue;
        const std::string other = stem + wanted.ending();
        Part part = read_part(other, gguf.tensors);
        if (part.count == 1)
            fail("{} is not a part of a split file", printable(other));
        if (part.index == 0)
            gguf.metadata = std::move(part.metadata);
    }
    in_file(path, [&] {
        const Int expected = number_at(gguf.metadata, "split.tensors.count", gguf.tensors.size());
        if (expected != gguf.tensors.size())
            fail("the parts have {} tensors, but should have {}", gguf.tensors.size(), expected);
    });
    return gguf;
}

} // namespace ingot
