// A server's inner loop: one Net holds the weights, and each worker has an Engine of its own.
//
//     server PARAMS WORKERS < requests
//
// A request is a line of text. Its answer is a line with its number, its class and that class's score.

#include "Scorer.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Net = std::unique_ptr<ScorerNet, decltype(&ScorerNetDestroy)>;
using Engine = std::unique_ptr<ScorerEngine, decltype(&ScorerEngineDestroy)>;

void check(char *error)
{
    const std::unique_ptr<char, decltype(&std::free)> owned(error, std::free);
    if (owned)
        throw std::runtime_error(owned.get());
}

Net load_net(const char *path, int threads)
{
    ScorerNet *net = nullptr;
    check(ScorerNetLoad(&net, path, threads));
    return {net, ScorerNetDestroy};
}

/// One thread each gives the most requests a second. Fewer Engines with more threads answer sooner.
Engine create_engine(const Net &net)
{
    ScorerEngine *engine = nullptr;
    check(ScorerEngineCreate(&engine, net.get(), 1));
    return {engine, ScorerEngineDestroy};
}

struct Request {
    long number = 0;
    std::string text;
};

/// Stands where a real server accepts a connection.
class Requests {
public:
    std::optional<Request> next()
    {
        const std::lock_guard lock(mutex_);
        Request request{count_++, ""};
        return std::getline(std::cin, request.text) ? std::optional(request) : std::nullopt;
    }

private:
    std::mutex mutex_;
    long count_ = 0;
};

void serve(ScorerEngine *engine, Requests &requests)
{
    while (const std::optional<Request> request = requests.next()) {
        std::array<float, Scorer_features_SIZE> features{};
        std::array<float, Scorer_scores_SIZE> scores{};
        for (const char letter : request->text)
            features[static_cast<unsigned char>(letter)] += 1;

        ScorerEngineInference(engine, features.data(), scores.data());

        const auto best = std::ranges::max_element(scores);
        std::printf("%ld %td %.6f\n", request->number, best - scores.begin(), *best);
        std::fflush(stdout);
    }
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::cerr << "usage: server PARAMS WORKERS < requests\n";
        return 1;
    }
    try {
        const int count = std::stoi(argv[2]);
        const Net net = load_net(argv[1], count);
        std::vector<Engine> engines;
        for (int i = 0; i < count; i++)
            engines.push_back(create_engine(net));

        Requests requests;
        std::vector<std::jthread> workers;
        for (const Engine &engine : engines)
            workers.emplace_back(serve, engine.get(), std::ref(requests));
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
    return 0;
}
