// Plans templates/gpu/product.h and the kernels that stand on it.

#include "gpu/steps.h"
#include "gpu/tiling.h"
#include "kernels/quant_weights.h"

#include <algorithm>
#include <bit>

namespace ingot::gpu {
namespace {

constexpr Int simd_groups = 4;       // of templates/gpu/simdgroup.h
constexpr Int byte_step_floats = 48; // four of byte_slice in templates/gpu/matvec_bytes.h
constexpr Int tallest_tile = 128;
constexpr Int least_warp_steps = 2;

/// The ranges of batches that may have launches of their own end at these.
constexpr std::array<Int, 8> range_ends = {8, 16, 32, 64, 128, 256, 512, most_launch_rows};

/// A kernel that multiplies, and the one that stages its inputs.
struct Method {
    std::string name;
    Dispatch stage, product;
    Int step_floats = 0; ///< that a row's step takes when it is staged
    Int least_rows = 1, most_rows = 1;
};

class ProductPlanner {
public:
    ProductPlanner(KernelContext &context, NodeId node)
        : context_(context), backend_(backend_named(context.target.name)), node_(node),
          layer_(as_quantized(context.graph, node, context.target)),
          layout_(weight_blocks(context.graph, node, context.target)),
          steps_(ceil_div(layout_.blocks * layout_.block, step_places)),
          panels_(ceil_div(layer_.channels, lanes)),
          most_rows_(std::min(context.graph.config.most_images(), most_launch_rows))
    {
    }

    PlannedStep plan()
    {
        const Node &node = context_.graph[node_];
        work_.weights = pack_quant_weights(context_, node_, 1);
        Sizes &sizes = work_.sizes;
        sizes = {context_.graph.input_of(node).shape.elements(), layer_.channels};
        launch_.flops = 2 * real(sizes.inputs) * real(sizes.outputs);
        launch_.summary =
            fmt::format("{} product, {} -> {}", layer_.format->name, sizes.inputs, sizes.outputs);

        add_methods({matvec(1)}, {});
        for (const Card &card : uses_tensor_cores() ? backend_.cards : std::vector<Card>(1))
            add_methods(batch_methods(card), card);
        if (most_rows_ > 1 && uses_tensor_cores()) {
            sizes.norms = context_.reserve_constants(panels_ * lanes);
            work_.dispatches.push_back({.file = "mma_inputs",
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

        sizes.staged = round_up(most_rows_, tallest_tile); // after a norm for each row
        sizes.partials = sizes.staged + staged_floats_;
        launch_.scratch_floats = sizes.partials + partial_floats_;
        return {launch_, work_};
    }

private:
    /// FullyConnected keeps the precision of floats.
    bool uses_tensor_cores() const
    {
        return !backend_.cards.empty() && context_.graph[node_].is<op::QuantizedLinear>();
    }

    Int groups_for(Int threads_a_step) const { return ceil_div(steps_ * threads_a_step, plain_threads); }

    Method with_floats() const
    {
        return {.stage = {"product", {"stage_floats"}, groups_for(step_places)}, .step_floats = step_places};
    }

    Method with_bytes() const
    {
        return {.stage = {"matvec_bytes", {"stage_bytes"}, groups_for(lanes)},
                .step_floats = byte_step_floats};
    }

    /// Splitting the inputs among groups costs a launch, so it waits until half the card would idle.
    Int choose_splits(const Dispatch &product, Int rows) const
    {
        const Int warps = product.x * product.threads / lanes * ceil_div(rows, product.group_rows);
        return std::max<Int>(
            1, std::min(backend_.busy_warps / warps, steps_ / (product.tiling.team * least_warp_steps)));
    }

    Method matvec(Int rows) const
    {
        const bool bytes = uses_tensor_cores() && layer_.int8();
        const Int wanted = std::min(ceil_div(backend_.busy_warps, panels_ * rows), steps_);
        const Int team = std::clamp(static_cast<Int>(std::bit_ceil(static_cast<uint64_t>(wanted))), Int{4},
                                    backend_.group_warps);
        Method method = bytes ? with_bytes() : with_floats();
        method.name = bytes ? "int8 matrix-vector" : "matrix-vector";
        method.product = {
            "matvec",
            {"matvec", fmt::format("{{format}}, {{after}}, {}_inputs", bytes ? "byte" : "float")},
            panels_,
            team * lanes,
            team * lanes};
        method.product.tiling = {.team = team};
        method.product.tiling.splits = choose_splits(method.product, rows);
        return method;
    }

    Method simdgroup(Int rows) const
    {
        Method method = with_floats();
        method.name = "SIMD-group matrices";
        method.product = {"simdgroup",
                          {"product_simdgroup", "{format}, {after}"},
                          panels_,
                          simd_groups * lanes,
                          step_places * lanes};
        method.product.group_rows = simd_groups * band_rows;
        method.product.tiling.splits = choose_splits(method.product, rows);
        return method;
    }

    Method mma(Int rows, const Card &card) const
    {
        const auto [tiling, shared_floats] = tile_mma({layout_, panels_, steps_}, rows, card);
        Method method{
            fmt::format("mma of {} x {}", tiling.bands * band_rows, tiling.panels * lanes),
            {"mma_inputs", {"stage_halves"}, 1, std::min<Int>(round_up(8 * steps_, lanes), 1024), lanes},
            {"mma",
             {"product_mma", fmt::format("{{format}}, {{after}}, {}", tiling.bands)},
             ceil_div(panels_, tiling.panels),
             tiling.panels * tiling.team * lanes,
             shared_floats},
            step_places / 2};
        method.stage.most_threads = 1024;
        method.product.most_threads = most_mma_threads(tiling.bands);
        method.product.group_rows = tiling.bands * band_rows;
        method.product.tiling = tiling;
        return method;
    }

    /// Neighbouring ranges that are tiled alike become one.
    std::vector<Method> batch_methods(const Card &card) const
    {
        std::vector<Method> methods;
        for (Int least = 2; least <= most_rows_; least = methods.back().most_rows + 1) {
            const Int most = std::min(*std::ranges::lower_bound(range_ends, least), most_rows_);
            Method method = uses_tensor_cores()      ? mma(most, card)
                            : backend_.cards.empty() ? simdgroup(least)
                                                     : matvec(least);
            method.least_rows = least;
            if (methods.empty() || methods.back().product.tiling != method.product.tiling)
                methods.push_back(method);
            methods.back().most_rows = most;
        }
        return methods;
    }

    /// The summary leaves out all cards but the first.
    void add_methods(const std::vector<Method> &methods, const Card &card)
    {
        for (const Method &method : methods) {
            const Tiling &tiling = method.product.tiling;
            add_method(method, card);
            if (card.multiprocessors == 0 || card.name == backend_.cards.front().name)
                launch_.summary +=
                    fmt::format("; {}: {}, inputs split {} x {}",
                                method.most_rows == 1 ? "1 row" : fmt::format("to {} rows", method.most_rows),
                                method.name, tiling.splits, tiling.team);
        }
    }

    void add_method(Method method, const Card &card)
    {
        const Int most = method.most_rows;
        const Tiling tiling = method.product.tiling;
        method.product.y = tiling.splits;
        std::vector<Dispatch> dispatches = {method.stage, method.product};
        if (tiling.splits > 1) {
            const Int rows = most <= 16 ? 1 : 8;
            dispatches.push_back({.file = "product",
                                  .kernel = {"add_splits", fmt::format("{{after}}, {}", rows)},
                                  .x = ceil_div(layer_.channels, plain_threads),
                                  .group_rows = rows});
            partial_floats_ = std::max(partial_floats_, tiling.splits * most * layer_.channels);
        }
        for (Dispatch &dispatch : dispatches) {
            dispatch.cards = card.name;
            dispatch.least_rows = method.least_rows;
            dispatch.most_rows = most;
            dispatch.tiling = tiling;
            work_.dispatches.push_back(dispatch);
        }
        staged_floats_ =
            std::max(staged_floats_, round_up(most, method.product.group_rows) * steps_ * method.step_floats);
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
