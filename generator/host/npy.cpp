// The format is described in numpy.lib.format.

#include "host/npy.h"

#include "support/bytes.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/ranges.h>
#include <map>

namespace ingot {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// The text between `open` and `close`, after a key of the header's dictionary.
std::string_view entry(std::string_view header, std::string_view key, std::string_view open,
                       std::string_view close)
{
    size_t at = header.find(key);
    at = header.find_first_not_of("'\": ", at == std::string_view::npos ? at : at + key.size() + 1);
    if (at == std::string_view::npos || (open == "(" && header[at] != '('))
        fail("its header has no {}", key);
    header.remove_prefix(at + open.size());
    return header.substr(0, header.find_first_of(close));
}

template <class Stored>
constexpr auto convert = convert_bytes<Stored, float>;

Sizes parse_shape(std::string_view text)
{
    Sizes sizes;
    for (std::string_view item : split(text, ',')) {
        item.remove_prefix(std::min(item.size(), item.find_first_not_of(' ')));
        if (item.ends_with('L')) // as Python 2 wrote them
            item.remove_suffix(1);
        item = item.substr(0, item.find_last_not_of(' ') + 1);
        if (!item.empty() && (sizes.emplace_back(whole_number(item).value_or(-1)) < 0 || sizes.size() > 64))
            fail("its header has the shape {}", in_quotes(text));
    }
    return sizes;
}

} // namespace

NpyArray parse_npy(std::string_view bytes)
{
    static const std::map<std::string_view, std::vector<float> (*)(std::string_view)> converters = {
        {"f2", halves_to_floats},  {"f4", convert<float>},    {"f8", convert<double>},
        {"b1", convert<uint8_t>},  {"i1", convert<int8_t>},   {"i2", convert<int16_t>},
        {"i4", convert<int32_t>},  {"i8", convert<int64_t>},  {"u1", convert<uint8_t>},
        {"u2", convert<uint16_t>}, {"u4", convert<uint32_t>}, {"u8", convert<uint64_t>}};
    if (!bytes.starts_with(magic) || bytes.size() < 12)
        fail("it is not a NumPy array{}",
             bytes.starts_with("PK") ? ", but perhaps an archive of them; use numpy.save" : "");
    const size_t start = bytes[6] == 1 ? 10 : 12;
    const size_t length = start == 10 ? from_bytes<uint16_t>(bytes.substr(8, 2))[0]
                                      : from_bytes<uint32_t>(bytes.substr(8, 4))[0];
    if (bytes.size() < start + length)
        fail("it is truncated");
    const std::string_view header = bytes.substr(start, length), type = entry(header, "descr", "", "'\"");
    const auto converter = converters.find(type.substr(std::min<size_t>(1, type.size())));
    if (converter == converters.end())
        fail("its elements are {}, which are not real numbers", in_quotes(type));

    NpyArray array{parse_shape(entry(header, "shape", "(", ")"))};
    const Int width = type[2] - '0';
    std::string data(bytes.substr(start + length));
    if (product({product(array.sizes), width}) != std::ssize(data))
        fail("it is truncated or has bytes to spare: {} are not [{}] elements of {}", data.size(),
             fmt::join(array.sizes, ", "), width);
    for (auto element = data.begin(); type[0] == '>' && element != data.end(); element += width)
        std::reverse(element, element + width);
    array.values = converter->second(data);
    if (entry(header, "fortran_order", "", ",}").starts_with("True")) {
        std::vector<Int> reversed = count_up(std::ssize(array.sizes));
        std::ranges::reverse(reversed);
        array.values = transpose(array.values, permuted(array.sizes, reversed), reversed);
    }
    return array;
}

std::string format_npy(const NpyArray &array)
{
    std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}{}), }}",
                                     fmt::join(array.sizes, ", "), array.sizes.size() == 1 ? "," : "");
    header.resize(round_up(std::ssize(header) + 11, 64) - 11, ' ');
    const auto length = static_cast<uint16_t>(header.size() + 1);
    return std::string(magic) + std::string{1, 0} + to_bytes(std::vector{length}) + header + "\n" +
           to_bytes(array.values);
}

} // namespace ingot
