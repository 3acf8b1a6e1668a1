#include "checkpoint/checkpoint.h"
#include "commands/commands.h"
#include "examples/examples.h"
#include "graph/limits.h"
#include "language/syntax.h"

#include <CLI/CLI.hpp>

namespace ingot {
namespace {

enum ExitStatus { success = 0, user_error = 1, check_failed = 2, internal_error = 70 };

class CommandLine {
public:
    CommandLine()
    {
        app_.require_subcommand(1);
        add_model_commands();
        add_running_commands();
        add_text_commands();
        app_.footer("Exit status: 0 success, 1 bad input, 2 check found a difference, 70 a fault in ingot.");
    }

    int run(int argc, char **argv)
    {
        std::vector<std::string> names;
        for (const CLI::App *known : app_.get_subcommands(nullptr))
            names.push_back(known->get_name());
        if (argc > 1 && argv[1][0] != '-' && !std::ranges::contains(names, argv[1]))
            fail("{} is not a command{}", in_quotes(argv[1]), suggestion_or_list(argv[1], names));
        try {
            app_.parse(argc, argv);
        } catch (const CLI::ParseError &error) {
            return app_.exit(error) == 0 ? success : user_error;
        }
        if (!(std::cout << outcome_.text << std::flush))
            fail("cannot write to standard output");
        return outcome_.passed ? success : check_failed;
    }

private:
    CLI::App *command(const char *name, const char *description, const char *example,
                      const std::function<Outcome()> &action)
    {
        return app_.add_subcommand(name, description)
            ->footer(fmt::format("Example: ingot {} {}", name, example))
            ->callback([this, action] { outcome_ = action(); });
    }

    CLI::App *model_command(const char *name, const char *description, const char *example,
                            Outcome (*action)(const Request &))
    {
        CLI::App *app = command(name, description, example, [this, action] { return action(request_); });
        LoadOptions &load = request_.load;
        app->add_option("MODEL", load.path,
                        "A graph (- for standard input), an ONNX file or a quantized checkpoint")
            ->required();
        const auto option = [&](const char *flag, auto &value, const char *help) {
            app->add_option(flag, value, help)->allow_extra_args(false)->group("Reading the model");
        };
        option("--params", load.params, "Graph: its parameter file");
        option("--prefix", load.prefix, "Model file: the prefix of the C names, if not the file's name");
        option("--max-batch", load.max_batch, "Model file: the most images that run at once");
        option("--shape", load.shapes, "ONNX: SYMBOL=224 or INPUT=1x3x224x224; may be repeated");
        option("--layer", load.layers, "Checkpoint: a layer to take; may be repeated");
        option("--mlp", load.mlp, "Checkpoint: the block whose gated MLP to take");
        return app;
    }

    CLI::App *with_platform(CLI::App *app, bool of_network = true)
    {
        app->add_option("--platform", request_.platform,
                        fmt::format("One of {}{}", fmt::join(platform_names(), ", "),
                                    of_network ? "; or CPUs, best first, with commas between" : ""));
        if (of_network)
            app->add_option("--precision", request_.precision, "Overrides the graph's Precision")
                ->transform(CLI::IsMember({"float32", "int16"}, CLI::ignore_case));
        return app;
    }

    CLI::App *with_folder(CLI::App *app)
    {
        app->add_option("DIR", request_.destination, "The folder to write to")->required();
        return app;
    }

    void add_model_commands()
    {
        with_platform(with_folder(
            model_command("compile", "Write <Prefix>.h and <Prefix>.c, and a model file's <Prefix>.params",
                          "model.onnx out --platform native", compile_command)));
        with_folder(model_command("import", "Write a model file as <Prefix>.graph and <Prefix>.params",
                                  "model.onnx out", import_command));

        CLI::App *app =
            with_folder(model_command("quantize", "Write a model with its FullyConnected layers quantized",
                                      "model.onnx out --format Q4_K", quantize_command));
        app->add_option("--format", request_.quantize.format,
                        fmt::format("One of {}", fmt::join(quantize_format_names(), ", ")))
            ->required();
        app->add_option("--group-size", request_.quantize.group_size, "GPTQ: inputs that share a scale");

        CLI::App *form =
            with_platform(model_command("explain",
                                        "Show what was fused, each step's algorithm and tile, and the arena",
                                        "model.onnx --html > plan.html", explain_command))
                ->add_option_group("Form", "A table, unless one of these")
                ->require_option(0, 1);
        form->add_flag("--json", request_.json, "JSON, with the parameters' layout too");
        form->add_flag("--graphviz", request_.graphviz, "A graph for dot");
        form->add_flag("--html", request_.html, "One page, with the graph and a chart of memory");
        model_command("random-params", "Write valid random parameters, to try or time a graph",
                      "net.graph net.params", random_params_command)
            ->add_option("FILE", request_.destination, "The parameter file to write")
            ->required();
    }

    CLI::App *with_threads(CLI::App *app)
    {
        app->add_option("--threads", request_.threads, "How many threads compute")
            ->check(CLI::Range(1, 65536))
            ->capture_default_str();
        return app;
    }

    CLI::App *running_command(const char *name, const char *description, const char *example,
                              Outcome (*action)(const Request &))
    {
        CLI::App *app = with_platform(with_threads(model_command(name, description, example, action)));
        app->add_option("--input", request_.inputs, "NAME=FILE.npy; may be repeated")
            ->allow_extra_args(false);
        return app;
    }

    void add_running_commands()
    {
        running_command("run", "Build a model for this machine, and run it on arrays",
                        "model.onnx --input image=x.npy --output logits=y.npy", run_command)
            ->add_option("--output", request_.outputs, "NAME=FILE.npy; may be repeated")
            ->allow_extra_args(false)
            ->required();

        CLI::App *check =
            running_command("check", "Compare the built code with the reference evaluator, or with arrays",
                            "model.onnx --input image=x.npy", check_command);
        check->add_option("--expect", request_.outputs, "NAME=FILE.npy, for any tensor; may be repeated")
            ->allow_extra_args(false)
            ->needs("--input");
        check->add_option("--tolerance", request_.tolerance,
                          "Of the largest error, relative to the largest value");

        CLI::App *bench =
            running_command("bench", "Time a model, and each of its steps against this machine's limits",
                            "model.onnx --threads 2", bench_command);
        bench->add_option("--seconds", request_.seconds, "How long to measure")->capture_default_str();
        for (CLI::App *app : {check, bench}) {
            app->add_option("--batch", request_.batch, "Random images, without --input")
                ->check(CLI::Range(Int{1}, limits::batch))
                ->excludes("--input");
            app->add_flag("--json", request_.json, "Print JSON");
        }
        with_platform(
            with_threads(command("limits", "Measure this machine's arithmetic and memory limits, as JSON",
                                 "--threads 2", [this] { return limits_command(request_); })),
            false);
    }

    void add_text_commands()
    {
        command("list", "List the layers of a quantized checkpoint", "model.gguf",
                [this] { return Outcome{list_checkpoint(word_)}; })
            ->add_option("CHECKPOINT", word_, "A GGUF file, or a GPTQ or QuIP-for-all folder")
            ->required();
        command("doc", "Print the reference of the graph language", "",
                [] { return Outcome{language_reference()}; });
        command("example", "Print the graph of an example network", "ResNet50",
                [this] { return Outcome{example_graph(word_)}; })
            ->add_option("NAME", word_, fmt::format("One of {}", fmt::join(example_names(), ", ")))
            ->required();
        command("version", "Print the version", "", [] { return Outcome{INGOT_VERSION "\n"}; });
    }

    CLI::App app_{"An ahead-of-time compiler for neural networks.", "ingot"};
    Request request_;
    std::string word_;
    Outcome outcome_;
};

} // namespace
} // namespace ingot

int main(int argc, char **argv)
{
    try {
        return ingot::CommandLine().run(argc, argv);
    } catch (const ingot::LocatedError &error) {
        std::cerr << error.what();
    } catch (const ingot::UserError &error) {
        std::cerr << "ingot: error: " << error.what() << '\n';
    } catch (const std::bad_alloc &) {
        std::cerr << "ingot: error: out of memory\n";
    } catch (const std::filesystem::filesystem_error &error) {
        std::cerr << "ingot: error: " << error.path1().string() << ": " << error.code().message() << '\n';
    } catch (const std::exception &error) {
        std::cerr << "ingot: internal error: " << error.what() << '\n';
        return ingot::internal_error;
    }
    return ingot::user_error;
}
