#include "checkpoint/layer.h"

#include "support/bytes.h"
#include "support/text.h"

namespace ingot {

FieldReader unchanged(const StoredTensor &tensor)
{
    return [bytes = tensor.bytes] { return std::string(bytes); };
}

FieldReader constant_floats(Int count, float value)
{
    return [=] { return to_bytes(std::vector<float>(count, value)); };
}

FieldReader floats_or(const StoredTensor *tensor, Int count, float fallback)
{
    if (tensor == nullptr)
        return constant_floats(count, fallback);
    tensor->expect_floats({count});
    return [tensor] { return tensor->float32(); };
}

Stage quantized_stage(const Format &format, Int inputs, Int outputs, const StoredTensor *bias)
{
    if (const std::optional<std::string> reason = misfit(format, inputs, outputs))
        fail("{}", *reason);
    return {"product",
            "QuantizedLinear",
            fmt::format("ToChannels={} Format={}", outputs, format.name),
            {{"Biases", floats_or(bias, outputs, 0)}}};
}

Layer plain_layer(const TensorStore &tensors, const std::string &name)
{
    const StoredTensor *whole = tensors.find(name);
    const StoredTensor &weights = (whole != nullptr ? *whole : tensors.at(name + ".weight")).expect_matrix();
    tensors.expect_only(name + ".", {whole != nullptr ? "" : "weight", "bias"});
    const StoredTensor *bias = tensors.find(name + ".bias");
    const Int outputs = weights.sizes[0], inputs = weights.sizes[1];
    const Format *format = find_named(formats(), weights.type);
    if (weights.bytes.empty() || (format == nullptr && weights.type != "F32"))
        fail("ingot has no kernel for {}", weights.type);
    Stage stage = format != nullptr ? quantized_stage(*format, inputs, outputs, bias)
                                    : Stage{"product",
                                            "FullyConnected",
                                            fmt::format("ToChannels={}", outputs),
                                            {{"Biases", floats_or(bias, outputs, 0)}}};
    stage.fields["Weights"] = unchanged(weights);
    return {weights.type, inputs, outputs, {stage}};
}

} // namespace ingot
