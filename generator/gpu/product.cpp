// Plans templates/gpu/product.h and the kernels that stand on it.

#include "gpu/steps.h"
#include "kernels/quant_weights.h"

#include <algorithm>
#include <bit>

namespace ingot::gpu {
namespace {

constexpr Int step_places = 128;   // STEP in templates/gpu/product.h
constexpr Int tile_warps = 4;      // TILE_WARPS in templates/gpu/mma_tile.h
constexpr Int band_rows = 8;       // BAND there
constexpr Int sums_stride = 33;    // SUMS_STRIDE there
constexpr Int decoded_stride = 53; // OUTPUT_STRIDE in templates/gpu/mma_bytes.h
constexpr Int least_warp_steps = 2;

/// The ranges of rows that have launches of their own end at these.
constexpr std::array<Int, 5> range_ends = {1, 16, 64, 256, most_launch_rows};

/// A kernel that multiplies, and the one that stages its inputs.
struct Method {
    std::string name;
    Dispatch stage, product;
    Int team = 1;        ///< warps in a group that share the steps of one panel
    Int step_floats = 0; ///< that a row's step takes when it is staged
};

class ProductPlanner {
public:
    ProductPlanner(KernelContext &context, NodeId node)
        : context_(context), backend_(backend_named(context.target.name)), node_(node),
          layer_(as_quantized(context.graph, node)), layout_(weight_blocks(context.graph, node)),
          steps_(ceil_div(layout_.blocks * layout_.block, step_places)),
          panels_(ceil_div(layer_.channels, lanes)),
          most_rows_(std::min(context.graph.config.most_images(), most_launch_rows))
    {
    }

    PlannedStep plan()
    {
        const Node &node = context_.graph[node_];
        work_.weights = pack_quant_weights(context_, node_, node_, 1);
        Sizes &sizes = work_.sizes;
        sizes = {context_.graph.input_of(node).shape.elements(), layer_.channels};
        launch_.flops = 2 * real(sizes.inputs) * real(sizes.outputs);
        launch_.summary =
            fmt::format("{} product, {} -> {}", layer_.format->name, sizes.inputs, sizes.outputs);

        Int least = 1;
        for (const Int end : range_ends)
            if (least <= most_rows_)
                add_range(std::exchange(least, end + 1), std::min(end, most_rows_));
        if (most_rows_ > 1 && uses_tensor_cores() && !layer_.int8()) {
            sizes.norms = context_.reserve_constants(panels_ * lanes);
            work_.dispatches.push_back({.file = "mma_halves",
                                        .kernel = {"measure", "{format}"},
                                        .x = panels_,
                                        .threads = lanes,
                                        .when = "AT_CREATION"});
        }
        if (node.is<op::QuantizedLinear>())
            work_.dispatches.push_back({.file = "product",
                                        .kernel = {"decompress", "{format}"},
                                        .x = groups_for(step_places),
                                        .when = "AT_EXPORT"});

        sizes.staged = round_up(most_rows_, lanes); // after a norm for each row
        sizes.partials = sizes.staged + staged_floats_;
        launch_.scratch_floats = sizes.partials + partial_floats_;
        return {launch_, work_};
    }

private:
    /// FullyConnected keeps the precision of floats.
    bool uses_tensor_cores() const
    {
        return backend_.tensor_cores && context_.graph[node_].is<op::QuantizedLinear>();
    }

    Int groups_for(Int threads_a_step) const { return ceil_div(steps_ * threads_a_step, plain_threads); }

    Method with_floats() const
    {
        return {.stage = {"product", {"stage_floats"}, groups_for(step_places)}, .step_floats = step_places};
    }

    Method with_bytes() const
    {
        return {.stage = {"mma_bytes", {"stage_bytes"}, groups_for(lanes)}, .step_floats = 40};
    }

    Method with_halves() const
    {
        return {.stage = {"mma_halves", {"stage_halves"}, 1, 1024, lanes}, .step_floats = step_places / 2};
    }

    Method matvec(Int rows) const
    {
        const bool bytes = uses_tensor_cores() && layer_.int8();
        const Int wanted = std::min(ceil_div(backend_.busy_warps, panels_ * rows), steps_);
        Method method = bytes ? with_bytes() : with_floats();
        method.name = bytes ? "int8 matrix-vector" : "matrix-vector";
        method.team = std::clamp(static_cast<Int>(std::bit_ceil(static_cast<uint64_t>(wanted))), Int{4},
                                 backend_.group_warps);
        method.product = {
            "matvec",
            {"matvec", fmt::format("{{format}}, {{after}}, {}_inputs", bytes ? "byte" : "float")},
            panels_,
            method.team * lanes,
            method.team * lanes};
        return method;
    }

    Method mma(Int most) const
    {
        const Int rows = most <= 16 ? 16 : 64;
        const std::string kind = layer_.int8() ? "bytes" : "halves";
        Method method = layer_.int8() ? with_bytes() : with_halves();
        method.name = fmt::format("{} mma of {} rows", layer_.int8() ? "int8" : "float16", rows);
        method.team = rows == 16 ? tile_warps : 1;
        method.product = {
            "mma_" + kind,
            {"product_" + kind, fmt::format("{{format}}, {{after}}, {}, {}", rows / band_rows, method.team)},
            ceil_div(panels_ * method.team, tile_warps),
            tile_warps * lanes,
            tile_warps * std::max(rows * sums_stride, layer_.int8() ? lanes * decoded_stride : 0)};
        method.product.group_rows = rows;
        return method;
    }

    Method simdgroup() const
    {
        Method method = with_floats();
        method.name = "SIMD-group matrices";
        method.product = {"simdgroup",
                          {"product_simdgroup", "{format}, {after}"},
                          panels_,
                          tile_warps * lanes,
                          step_places * lanes};
        method.product.group_rows = tile_warps * band_rows;
        return method;
    }

    Method choose_method(Int least, Int most) const
    {
        if (most > 1 && !backend_.tensor_cores)
            return simdgroup();
        return most > 1 && uses_tensor_cores() ? mma(most) : matvec(least);
    }

    /// Splitting the inputs among groups costs a launch, so it waits until half the card would idle.
    Int choose_splits(const Method &method, Int rows) const
    {
        const Dispatch &product = method.product;
        const Int warps = product.x * product.threads / lanes * ceil_div(rows, product.group_rows);
        return std::max<Int>(
            1, std::min(backend_.busy_warps / warps, steps_ / (method.team * least_warp_steps)));
    }

    void add_range(Int least, Int most)
    {
        Method method = choose_method(least, most);
        const Int splits = choose_splits(method, least);
        method.product.y = splits;
        std::vector<Dispatch> dispatches = {method.stage, method.product};
        if (splits > 1) {
            dispatches.push_back(
                {"product", {"add_splits", "{after}"}, ceil_div(layer_.channels, plain_threads)});
            partial_floats_ = std::max(partial_floats_, splits * most * layer_.channels);
        }
        for (Dispatch &dispatch : dispatches) {
            dispatch.least_rows = least;
            dispatch.most_rows = most;
            dispatch.splits = splits;
            work_.dispatches.push_back(dispatch);
        }
        const Int rows = round_up(most, std::max(band_rows, method.product.group_rows));
        staged_floats_ = std::max(staged_floats_, rows * steps_ * method.step_floats);
        launch_.summary += fmt::format("; {}: {}, inputs split {} x {}",
                                       most == 1 ? "1 row" : fmt::format("to {} rows", most), method.name,
                                       splits, method.team);
    }

    KernelContext &context_;
    const Backend &backend_;
    NodeId node_;
    op::QuantizedLinear layer_;
    BlockLayout layout_;
    Int steps_, panels_, most_rows_;
    Int staged_floats_ = 0, partial_floats_ = 0;
    Launch launch_{"product"};
    Work work_;
};

} // namespace

PlannedStep plan_product(KernelContext &context, const Step &step)
{
    return ProductPlanner(context, step.node).plan();
}

} // namespace ingot::gpu
