// Points come in pairs, p and -p, so rows or columns come in pairs that differ only in signs. Each pair
// shares its even and odd parts, which nearly halves the arithmetic.

#include "emit/transform.h"

#include "kernels/context.h"

#include <cmath>

namespace ingot {
namespace {

using Row = std::vector<double>;

/// Whether sharing would pay: a and b differ only in signs, and in some but not all of three or more.
bool are_mirrored(const Row &a, const Row &b)
{
    int same = 0;
    int opposite = 0;
    for (size_t i = 0; i < a.size(); i++) {
        if (std::abs(a[i]) != std::abs(b[i]))
            return false;
        if (a[i] != 0)
            (a[i] == b[i] ? same : opposite)++;
    }
    return same > 0 && opposite > 0 && same + opposite > 2;
}

/// Replaces a with (a + b) / 2, and b with (a - b) / 2.
void split_even_and_odd(Row &a, Row &b)
{
    for (size_t i = 0; i < a.size(); i++)
        std::tie(a[i], b[i]) = std::pair((a[i] + b[i]) / 2, (a[i] - b[i]) / 2);
}

Matrix transposed(const Matrix &matrix)
{
    Matrix result(matrix.front().size());
    for (const Row &row : matrix)
        for (size_t i = 0; i < row.size(); i++)
            result[i].push_back(row[i]);
    return result;
}

/// Splits each mirrored pair, and gives for each row the other of its pair, or itself.
std::vector<size_t> split_pairs(Matrix &rows)
{
    std::vector<size_t> partners;
    for (size_t i = 0; i < rows.size(); i++) {
        partners.push_back(i);
        if (i > 0 && partners[i - 1] == i - 1 && are_mirrored(rows[i - 1], rows[i])) {
            split_even_and_odd(rows[i - 1], rows[i]);
            std::swap(partners[i - 1], partners[i]);
        }
    }
    return partners;
}

std::string combination(const Row &row)
{
    // Beginning with a coefficient of 1 saves a multiplication.
    const size_t first = std::ranges::find(row, 1) - row.begin();
    std::string sum = first < row.size() ? fmt::format("x{}", first) : "";
    for (size_t i = 0; i < row.size(); i++) {
        const std::string factor = fmt::format("vf32_splat({})", float_literal(static_cast<float>(row[i])));
        if (i == first || row[i] == 0)
            continue;
        if (sum.empty())
            sum = fmt::format("vf32_mul(x{}, {})", i, factor);
        else if (std::abs(row[i]) == 1)
            sum = fmt::format("vf32_{}({}, x{})", row[i] > 0 ? "add" : "sub", sum, i);
        else
            sum = fmt::format("vf32_fma(x{}, {}, {})", i, factor, sum);
    }
    return sum;
}

std::vector<std::string> transform_statements(Matrix matrix)
{
    std::vector<std::string> lines;
    Matrix columns = transposed(matrix);
    const std::vector<size_t> column_partners = split_pairs(columns);
    for (size_t i = 0; i < columns.size(); i++)
        if (column_partners[i] > i)
            lines.push_back(fmt::format(
                "const vf32 x{0} = vf32_add(in[{0}], in[{1}]), x{1} = vf32_sub(in[{0}], in[{1}]);", i,
                i + 1));
        else if (column_partners[i] == i && columns[i] != Row(matrix.size()))
            lines.push_back(fmt::format("const vf32 x{0} = in[{0}];", i));

    matrix = transposed(columns);
    const std::vector<size_t> row_partners = split_pairs(matrix);
    for (size_t i = 0; i < matrix.size(); i++) {
        if (row_partners[i] == i) {
            lines.push_back(fmt::format("out[{}] = {};", i, combination(matrix[i])));
        } else if (row_partners[i] > i) {
            lines.push_back(fmt::format("const vf32 even{} = {};", i, combination(matrix[i])));
            lines.push_back(fmt::format("const vf32 odd{} = {};", i, combination(matrix[i + 1])));
            lines.push_back(fmt::format("out[{0}] = vf32_add(even{0}, odd{0});", i));
            lines.push_back(fmt::format("out[{1}] = vf32_sub(even{0}, odd{0});", i, i + 1));
        }
    }
    return lines;
}

} // namespace

void write_transforms(Writer &out, const std::vector<Matrix> &transforms)
{
    out.line("INLINE void transform_apply(int id, const vf32 *in, vf32 *out)");
    out.open("{");
    for (size_t id = 0; id < transforms.size(); id++) {
        out.open(fmt::format("if (id == {}) {{", id));
        for (const std::string &statement : transform_statements(transforms[id]))
            out.line("{}", statement);
        out.close("}");
    }
    out.close("}");
    out.blank();
}

} // namespace ingot
