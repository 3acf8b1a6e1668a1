#include "emit/emit.h"
#include "examples/examples.h"
#include "language/parse.h"
#include "reference/reference.h"
#include "report/explain.h"

#include <CLI/CLI.hpp>

namespace ingot {
namespace {

enum ExitStatus { success = 0, user_error = 1, internal_error = 70 };

void print(const std::string &text)
{
    if (!(std::cout << text << std::flush))
        fail("cannot write to standard output");
}

/// Parses the command line and runs the command. `source` is the graph that an error points into.
int run(int argc, char **argv, Source &source)
{
    CLI::App app("An ahead-of-time compiler for neural networks.", "ingot");
    app.require_subcommand(1);
    std::string path;
    std::string platform;
    std::string word;
    bool json = false;

    const auto graph_command = [&](const char *name, const char *description) {
        CLI::App *command = app.add_subcommand(name, description);
        command->add_option("GRAPH", path, "A graph file, or - for standard input")->required();
        command->add_option("--platform", platform,
                            fmt::format("One of {}", fmt::join(platform_names(), ", ")));
        return command;
    };
    const auto plan = [&] {
        source = read_source(path);
        return make_plan(parse(source), platform);
    };

    graph_command("compile", "Write DIR/<Prefix>.h and DIR/<Prefix>.c")
        ->callback([&] { write_files(word, emit(plan())); })
        ->add_option("DIR", word, "The folder to write to")
        ->required();
    graph_command("explain", "Show what was fused, and each step's kernel and tile")
        ->callback([&] { print(json ? explain_as_json(plan()) : explain_as_table(plan())); })
        ->add_flag("--json", json, "Print JSON, with the parameters and the arena too");
    graph_command("random-params", "Write valid random parameters, to try or time a graph")
        ->callback([&] {
            const Plan made = plan();
            Random random(1);
            write_file(word, random_params(made.graph, made.interface, random));
        })
        ->add_option("FILE", word, "The parameter file to write")
        ->required();
    app.add_subcommand("doc", "Print the reference of the graph language")->callback([] {
        print(language_reference());
    });
    app.add_subcommand("example", "Print the graph of an example network")
        ->callback([&] { print(example_graph(word)); })
        ->add_option("NAME", word, fmt::format("One of {}", fmt::join(example_names(), ", ")))
        ->required();
    app.add_subcommand("version", "Print the version")->callback([] { print(INGOT_VERSION "\n"); });

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? success : user_error;
    }
    return success;
}

} // namespace
} // namespace ingot

int main(int argc, char **argv)
{
    ingot::Source source;
    try {
        return ingot::run(argc, argv, source);
    } catch (const ingot::UserError &error) {
        std::cerr << ingot::diagnostic(source, error);
        return ingot::user_error;
    } catch (const std::exception &error) {
        std::cerr << "ingot: internal error: " << error.what() << '\n';
        return ingot::internal_error;
    }
}
