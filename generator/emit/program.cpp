#include "emit/emit.h"

#include "emit/tiles.h"
#include "emit/transform.h"
#include "report/words.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

class ProgramWriter {
public:
    ProgramWriter(const Plan &plan, Library &library) : plan_(plan), library_(library), tiles_(out_)
    {
        for (const NodeId id : plan.interface.arguments)
            argument_numbers_.emplace(id, argument_numbers_.size());
    }

    std::string write()
    {
        const Program &program = plan_.program;
        out_.verbatim(library_.paste(fmt::format("runtime/vector/{}.h", plan_.target.name)));
        if (!program.formats.empty()) {
            out_.verbatim(library_.paste(fmt::format("runtime/bytes/{}.h", plan_.target.name)));
            out_.verbatim(library_.paste("templates/formats/cpu.h"));
            out_.verbatim(library_.paste("templates/formats/repack.h"));
            out_.verbatim(paste_formats(program.formats, library_));
        }
        if (program.crossed)
            out_.verbatim(library_.paste("templates/crossed.h"));
        if (program.int16) {
            out_.verbatim(library_.paste(fmt::format("runtime/pairs/{}.h", plan_.target.name)));
            out_.verbatim(library_.paste("templates/int16.h"));
        }
        for (const auto *launches : {&program.packing, &program.inference, &program.exports})
            for (const Launch &launch : *launches)
                out_.verbatim(library_.paste(fmt::format("templates/{}.h", launch.kernel)));
        if (!program.transforms.empty())
            write_transforms(out_, program.transforms);

        write_steps("inference", program.inference);
        write_steps("packing", program.packing);
        write_steps("export", program.exports);

        out_.open("static const program network = {");
        out_.list({fmt::format(".platform = \"{}\"", plan_.target.name), ".cpu_check = check_cpu",
                   ".packing = packing_steps", ".inference = inference_steps", ".exports = export_steps",
                   lead(), fmt::format(".constant_bytes = {}", program.constant_bytes()),
                   fmt::format(".arena_bytes = {}", plan_.arena.bytes()),
                   fmt::format(".packing_scratch_bytes = {}", scratch_bytes(program.packing)),
                   fmt::format(".scratch_bytes = {}", scratch_bytes(program.inference)),
                   fmt::format(".margin_bytes = {}", fetch_margin(plan_.target))});
        out_.close("};");
        return out_.text();
    }

private:
    std::string lead() const
    {
        std::string carried;
        for (const auto &[id, block] : plan_.arena.blocks)
            if (const Tensor &tensor = plan_.schedule.tensors[id]; block.carried)
                carried += fmt::format("{{{}, {}}}, ", block.offset, tensor.rows() * tensor.stride);
        return fmt::format(".lead = {{{}, (const carried_tensor[]){{{}{{0, 0}}}}}}", plan_.program.lead_steps,
                           carried);
    }

    std::string view(const View &view) const
    {
        if (!view.tensor)
            return fmt::format("{{CONSTANTS, {}, 0}}", view.constant);
        const Tensor &tensor = plan_.schedule.tensors[*view.tensor];
        if (tensor.pipe)
            return fmt::format("{{PIPES + {}, 0, {}}}", tensor.pipe->index, tensor.stride);
        if (tensor.per_thread)
            return fmt::format("{{SCRATCH, {}, 0}}", plan_.program.scratch_offsets.at(*view.tensor));
        const TensorId owner = plan_.schedule.owner(*view.tensor);
        if (const std::optional<NodeId> argument = plan_.schedule.tensors[owner].argument)
            return fmt::format("{{ARGUMENTS + {}, {}, {}}}", argument_numbers_.at(*argument),
                               tensor.first_channel, tensor.stride);
        return fmt::format("{{ARENA, {}, {}}}", plan_.arena.blocks.at(owner).offset + tensor.first_channel,
                           tensor.stride);
    }

    std::string initializer(const Field &field)
    {
        return match(
            field.value, [](Int number) { return std::to_string(number); },
            [](const std::string &text) { return text; }, [&](const View &one) { return view(one); },
            [&](const std::vector<View> &views) {
                std::vector<std::string> items;
                for (const View &one : views)
                    items.push_back(view(one));
                return items.empty() ? "NULL" : fmt::format("(const view[]){{{}}}", fmt::join(items, ", "));
            },
            [&](const TileSet &set) { return "&" + tiles_.define(set); },
            [&](const Specialized &function) { return tiles_.define(function); });
    }

    /// Those of a `grid` of runtime/program.h that are not zero.
    std::vector<std::string> grid_members(const Grid &grid, size_t step) const
    {
        std::vector<std::string> members{
            fmt::format(".images = {}", grid.images),
            fmt::format(".least_images = {}", grid.least_images.value_or(grid.images)),
            fmt::format(".strips = {{{}}}", fmt::join(grid.strips, ", ")),
            fmt::format(".bands = {{{}}}", fmt::join(grid.bands, ", "))};
        const auto add = [&](const char *name, Int value) {
            if (value != 0)
                members.push_back(fmt::format(".{} = {}", name, value));
        };
        add("few_bands", Int{grid.few_bands});
        add("merges_bands", Int{grid.merges_bands});
        add("thread_tasks", grid.thread_tasks);
        add("most_bands", grid.most_bands);
        if (grid.most_bands != 0)
            members.push_back(fmt::format(".image_bands = {:.4f}f", grid.image_bands));
        add("phased_tier", grid.phased_tier);
        if (grid.phased_tier != 0)
            add("shared", plan_.arena.shared.at(step));
        return members;
    }

    /// A `pipe_shape` of runtime/program.h, for the result of a step.
    void write_pipe(size_t index, Int buffer)
    {
        const Schedule &schedule = plan_.schedule;
        const Tensor &tensor = schedule.tensors[schedule.steps[index].result];
        const Pipe &pipe = tensor.pipe.value();
        out_.line(
            ".pipe = &(const pipe_shape){{.lines = {}, .line_floats = {}, .capacity = {}, .buffer = {},",
            tensor.shape.height(), tensor.shape.width() * tensor.stride, pipe.capacity, buffer);
        out_.line("    .extent = {}, .stride = {}, .padding = {}, .next_lines = {}}},", pipe.window.extent(),
                  pipe.window.stride, pipe.window.before,
                  schedule.tensors[schedule.steps[index + 1].result].shape.height());
    }

    /// Returns the step's address. Its name begins with `stem`, which no name in the library does.
    std::string write_launch(const Launch &launch, const std::string &stem, size_t index, bool is_inference)
    {
        std::vector<std::string> members;
        for (const Field &field : launch.fields)
            members.push_back(fmt::format(".{} = {}", field.name, initializer(field)));
        const std::string name = stem + "_" + plan_.graph[launch.node].name;
        if (is_inference)
            out_.comment(describe_step(plan_, index));
        out_.open(fmt::format("static const step {} = {{", name));
        out_.line(".run = {}_task,", launch.kernel);
        out_.open(fmt::format(".layer = &(const {}_layer){{", launch.kernel));
        out_.list(members);
        out_.close("},");
        out_.line(".tasks = {{{}}},", fmt::join(grid_members(launch.grid, index), ", "));
        if (launch.pipe_buffer)
            write_pipe(index, *launch.pipe_buffer);
        if (launch.joined)
            out_.line(".joined = 1,");
        out_.close("};");
        out_.blank();
        return "&" + name;
    }

    void write_steps(const std::string &name, const std::vector<Launch> &launches)
    {
        std::vector<std::string> steps;
        for (size_t i = 0; i < launches.size(); i++)
            steps.push_back(write_launch(launches[i], name + std::to_string(i), i,
                                         &launches == &plan_.program.inference));
        steps.emplace_back("NULL");
        out_.open(fmt::format("static const step *const {}_steps[] = {{", name));
        out_.list(steps);
        out_.close("};");
        out_.blank();
    }

    const Plan &plan_;
    Library &library_;
    Writer out_;
    TileWriter tiles_;
    std::map<NodeId, size_t> argument_numbers_;
};

} // namespace

std::string emit_program(const Plan &plan, Library &library) { return ProgramWriter(plan, library).write(); }

} // namespace ingot
