#include "commands/arrays.h"

#include "host/limits.h"
#include "host/network.h"

#include <nlohmann/json.hpp>

namespace ingot {
namespace {

using Json = nlohmann::ordered_json;

double percentile(std::vector<double> values, double share)
{
    std::ranges::sort(values);
    return values[static_cast<size_t>(share * real(std::ssize(values) - 1))];
}

/// Calls `sample` at least five times, and until its calls have taken `seconds`.
template <class Sample>
void repeat(double seconds, Sample sample)
{
    constexpr int most = 200'000;
    for (int count = 0; count < most && (count < 5 || seconds > 0); count++)
        seconds -= seconds_for(sample);
}

Json limits_json(const MachineLimits &limits)
{
    return {{"float_gflops", limits.float_gflops},
            {"int8_gops", limits.int8_gops},
            {"read_gbps", limits.read_gbps}};
}

/// Steps that are joined are timed together.
Json profile_json(const Plan &plan, LoadedNetwork &network, const MachineLimits &limits, Int images,
                  double seconds)
{
    const std::vector<Launch> &launches = plan.program.inference;
    std::vector<std::vector<double>> samples(launches.size());
    repeat(seconds, [&] {
        const std::vector<double> times = network.profile();
        for (size_t i = 0; i < times.size(); i++)
            samples[i].push_back(times[i]);
    });
    Json steps = Json::array();
    const std::vector<size_t> starts = plan.schedule.pass_starts();
    for (size_t pass = 0; pass + 1 < starts.size(); pass++) {
        std::vector<std::string> names;
        std::string summary;
        double arithmetic = 0;
        double memory = 0;
        for (size_t i = starts[pass]; i < starts[pass + 1]; i++) {
            // A rounding has the name of the layer that it serves, which says more.
            if (!launches[i].joined || plan.schedule.steps[i].kind != Step::Kind::Round) {
                summary = names.empty() ? launches[i].summary : summary;
                names.push_back(plan.graph[launches[i].node].name);
            }
            arithmetic +=
                real(images) * launches[i].flops * launches[i].float_share / limits.float_gflops / 1e3;
            memory += real(launches[i].weight_bytes) / limits.read_gbps / 1e3;
        }
        steps.push_back({{"name", fmt::format("{}", fmt::join(names, "+"))},
                         {"us", 1e6 * percentile(samples[starts[pass]], 0.5)},
                         {"arithmetic_us", arithmetic},
                         {"memory_us", memory},
                         {"summary", summary}});
    }
    return steps;
}

std::string as_text(const Json &json)
{
    const auto at = [&](const char *group, const char *key) { return json[group][key].get<double>(); };
    std::string text = fmt::format(
        "{:>9} {:>10} {:>9}  step (times in microseconds; limits for arithmetic, and for weights from memory)\n",
        "time", "arithmetic", "memory");
    for (const Json &step : json["steps"])
        text += fmt::format("{:9.1f} {:10.1f} {:9.1f}  {}: {}\n", step["us"].get<double>(),
                            step["arithmetic_us"].get<double>(), step["memory_us"].get<double>(),
                            step["name"].get<std::string>(), step["summary"].get<std::string>());
    text += fmt::format("\nPlatform  {}, {} thread(s), {} image(s)\n", json["platform"].get<std::string>(),
                        json["threads"].get<Int>(), json["images"].get<Int>());
    text += fmt::format("Limits    {:.0f} GFLOP/s, {:.1f} GB/s\n", at("limits", "float_gflops"),
                        at("limits", "read_gbps"));
    text += fmt::format("Latency   best {:.4g} ms, median {:.4g} ms, 99th percentile {:.4g} ms, of {} runs\n",
                        at("latency_ms", "best"), at("latency_ms", "median"), at("latency_ms", "p99"),
                        json["runs"].get<Int>());
    text += fmt::format("Set-up    Net {:.3g} ms, Engine {:.3g} ms\n", at("setup_ms", "net"),
                        at("setup_ms", "engine"));
    return text + fmt::format("Memory    Net {:.2f} MB, Engine {:.2f} MB\n", at("bytes", "net") / 1e6,
                              at("bytes", "engine") / 1e6);
}

} // namespace

Outcome bench_command(const Request &request)
{
    const ModelWithInputs loaded = load_with_inputs(request, true);
    const Plan whole = plan_model(loaded.model, request, "native");
    const Plan &plan = part_that_runs(whole);
    LoadedNetwork network(plan, *loaded.model.params, request.threads);
    const MachineLimits limits = measure_limits(plan.target, request.threads);
    network.set_inputs(loaded.inputs, loaded.images);
    network.infer();
    std::vector<double> times;
    repeat(request.seconds, [&] { times.push_back(1e3 * seconds_for([&] { network.infer(); })); });

    const Json json = {
        {"platform", plan.target.name},
        {"threads", request.threads},
        {"images", loaded.images},
        {"runs", times.size()},
        {"latency_ms",
         {{"best", percentile(times, 0)},
          {"median", percentile(times, 0.5)},
          {"p99", percentile(times, 0.99)}}},
        {"setup_ms", {{"net", 1e3 * network.net_seconds}, {"engine", 1e3 * network.engine_seconds}}},
        {"bytes",
         {{"net", plan.program.constant_bytes()},
          {"engine", plan.arena.bytes() + request.threads * scratch_bytes(plan.program.inference)}}},
        {"limits", limits_json(limits)},
        {"steps", profile_json(plan, network, limits, loaded.images, request.seconds / 2)}};
    return {request.json ? json.dump(2) + "\n" : as_text(json)};
}

Outcome limits_command(const Request &request)
{
    const Target target = choose_target({}, request.platform.empty() ? "native" : request.platform);
    if (target.gpu)
        fail("ingot can measure only a CPU");
    return {limits_json(measure_limits(target, request.threads)).dump(2) + "\n"};
}

} // namespace ingot
