#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ingot {

/// What a file is, if it is a kind that people mistake for a model, and what to do about that. The text
/// follows "<path> is ". No graph, ONNX or GGUF file gets an answer.
std::optional<std::string> explain_wrong_kind(std::string_view bytes);

/// Fails with what a file is, if it is a well-known wrong kind, and else with "not `wanted`".
[[noreturn]] void fail_as_wrong_kind(std::string_view bytes, std::string_view wanted);

} // namespace ingot
