#include "gpu/program.h"

#include "emit/library.h"
#include "emit/writer.h"
#include "report/words.h"

#include <algorithm>

namespace ingot::gpu {
namespace {

using fmt::arg;

/// Sizes reach a kernel at run time, so steps that agree in format and fusion share their kernels.
class ProgramWriter {
public:
    explicit ProgramWriter(const Plan &plan) : plan_(plan) {}

    ProgramText write()
    {
        const Program &program = plan_.program;
        std::vector<std::string> packing;
        std::vector<std::string> steps;
        std::vector<std::string> arguments;
        for (size_t i = 0; i < program.packing.size(); i++)
            packing.push_back(write_packing(i));
        for (size_t i = 0; i < program.inference.size(); i++)
            steps.push_back(write_step(i));
        for (const NodeId id : plan_.interface.arguments)
            arguments.push_back(
                fmt::format("{{{}, {:d}}}", plan_.graph[id].shape.elements(), plan_.graph[id].is_output));
        for (std::vector<std::string> *list : {&packing, &steps, &entries_})
            list->emplace_back("NULL");
        write_list("entry_point entry_points[]", entries_);
        write_list("packing_step *const packing_steps[]", packing);
        write_list("gpu_step *const inference_steps[]", steps);
        write_list("argument network_arguments[]", arguments);
        write_list("gpu_program network",
                   {"packing_steps", "inference_steps", "network_arguments", std::to_string(arguments.size()),
                    std::to_string(plan_.graph.config.most_images()),
                    fmt::format("/* constants */ {}", program.constant_bytes()),
                    fmt::format("/* arena */ {}", plan_.arena.bytes()),
                    fmt::format("/* packing scratch */ {}", scratch_bytes(program.packing)),
                    fmt::format("/* scratch */ {}", scratch_bytes(program.inference))});
        text_.tables = out_.text();
        return text_;
    }

private:
    void write_list(const std::string &declaration, const std::vector<std::string> &items)
    {
        out_.open(fmt::format("static const {} = {{", declaration));
        out_.list(items);
        out_.close("};");
    }

    /// The fields of a packing launch are in the order of its struct's members.
    std::string write_packing(size_t index)
    {
        const Launch &launch = plan_.program.packing[index];
        const std::string name = fmt::format("packing{}", index);
        std::vector<std::string> members;
        for (const Field &field : launch.fields) {
            const Int *number = std::get_if<Int>(&field.value);
            members.push_back(number != nullptr ? std::to_string(*number)
                                                : std::get<std::string>(field.value));
        }
        write_list(fmt::format("{}_layer {}_layer", launch.kernel, name), members);
        out_.line("static const packing_step {0} = {{{1}_task, &{0}_layer, {2}}};", name, launch.kernel,
                  launch.grid.bands.front());
        out_.blank();
        return "&" + name;
    }

    /// Fills a skeleton among the kernels, unless that was done with the same holes. Returns its name.
    template <class... Holes>
    std::string define(const std::string &stem, const std::string &skeleton, const Holes &...holes)
    {
        std::string &name = names_[fill_skeleton(skeleton, arg("name", ""), holes...)];
        if (name.empty()) {
            name = fmt::format("{}_{}", stem, stems_[stem]++);
            text_.kernels += fill_skeleton(skeleton, arg("name", name), holes...);
        }
        return name;
    }

    std::string define_chain(const std::vector<TileCall> &calls)
    {
        std::string body;
        for (const TileCall &call : calls)
            body += fmt::format("        x = {}(x{}{});\n", call.function, call.arguments.empty() ? "" : ", ",
                                call.arguments);
        return define("chain", "gpu_chain.in", arg("body", body));
    }

    /// Returns its number.
    Int define_entry(const Work &work, const Specialized &kernel, Int threads)
    {
        const std::string format =
            work.weights ? define("format", "gpu_format.in", arg("members", work.weights->format),
                                  arg("tables", work.weights->tables))
                         : "";
        const std::string before = define_chain(work.before);
        const std::string after = define_chain(work.after);
        const std::string arguments = fmt::format(fmt::runtime(kernel.arguments), arg("format", format),
                                                  arg("before", before), arg("after", after));
        const std::string function = kernel.function + (arguments.empty() ? "" : "<" + arguments + ">");
        const std::string entry =
            fmt::format("ENTRY_POINT({})", define(kernel.function, "gpu_entry.in", arg("function", function),
                                                  arg("threads", threads)));
        if (!std::ranges::contains(entries_, entry))
            entries_.push_back(entry);
        return std::ranges::find(entries_, entry) - entries_.begin();
    }

    std::string initializer(const Work &work, const Dispatch &d)
    {
        text_.files.insert(d.file);
        const Tiling &t = d.tiling;
        const std::array sizes = {
            d.least_rows, d.most_rows, d.x, d.y, d.group_rows, d.threads, d.shared_floats * float_bytes};
        return fmt::format("{{{}, {}, {}, {}, {{{}}}}}",
                           define_entry(work, d.kernel, d.most_threads.value_or(d.threads)), d.when, d.cards,
                           fmt::join(sizes, ", "),
                           fmt::join(std::array{t.splits, t.panels, t.team, t.bands, t.slots}, ", "));
    }

    static std::string initializer(const Sizes &s)
    {
        const std::array members = {s.inputs, s.outputs,     s.pixels,   s.staged,      s.partials, s.norms,
                                    s.factor, s.factor_size, s.row_step, s.column_step, s.order,    s.run};
        return fmt::format("{{{}}}", fmt::join(members, ", "));
    }

    std::string view(TensorId id) const
    {
        const Tensor &tensor = plan_.schedule.tensors[id];
        const std::vector<NodeId> &arguments = plan_.interface.arguments;
        if (tensor.argument)
            return fmt::format("{{ARGUMENTS + {}, 0, {}}}",
                               std::ranges::find(arguments, *tensor.argument) - arguments.begin(),
                               tensor.stride);
        return fmt::format("{{ARENA, {}, {}}}", plan_.arena.blocks.at(id).offset, tensor.stride);
    }

    std::string write_step(size_t index)
    {
        const Work &work = plan_.gpu_work[index];
        const std::string name = fmt::format("inference{}", index);
        std::vector<std::string> launches, tensors;
        for (const Dispatch &dispatch : work.dispatches)
            launches.push_back(initializer(work, dispatch));
        for (const TensorId id : work.tensors)
            tensors.push_back(view(id));

        out_.comment(describe_step(plan_, index));
        write_list(fmt::format("view {}_tensors[]", name), tensors);
        write_list(fmt::format("dispatch {}_dispatches[]", name), launches);
        if (work.weights)
            out_.line("static const quant_weights {}_weights = {};", name, work.weights->initializer);
        write_list("gpu_step " + name,
                   {name + "_tensors", std::to_string(tensors.size()), name + "_dispatches",
                    std::to_string(launches.size()), work.weights ? "&" + name + "_weights" : "NULL",
                    initializer(work.sizes)});
        out_.blank();
        return "&" + name;
    }

    const Plan &plan_;
    Writer out_;
    ProgramText text_;
    std::map<std::string, std::string> names_; ///< by definition
    std::map<std::string, int> stems_;
    std::vector<std::string> entries_;
};

} // namespace

ProgramText write_program(const Plan &plan) { return ProgramWriter(plan).write(); }

} // namespace ingot::gpu
