"""Channels-last graphs from tf2onnx. TensorFlow's own requirements clash with others, so it is optional."""

import numpy as np
import pytest
from onnx_tools import assert_like_onnx_runtime, floats

pytestmark = pytest.mark.full


@pytest.mark.parametrize("name", ["MobileNetV2", "MobileNetV3Small", "EfficientNetB0", "ResNet50"])
def test_keras_application(name, tmp_path):
    tf, tf2onnx = pytest.importorskip("tensorflow"), pytest.importorskip("tf2onnx")
    model = getattr(tf.keras.applications, name)(
        weights=None, input_shape=(97, 120, 3), classifier_activation=None
    )
    x = 50 * floats(4, 97, 120, 3)
    for layer in model.layers:
        layer.momentum = 0.0
    model(x, training=True)  # gives each BatchNorm real moments
    signature = [tf.TensorSpec([None, 97, 120, 3], name="x")]
    converted, _ = tf2onnx.convert.from_function(
        tf.function(lambda x: model(x)), signature, output_path=str(tmp_path / "m.onnx")
    )
    # tf2onnx makes inputs of the mean and variance that a Normalization layer captures.
    captured = {
        port.name: np.ones([d.dim_value for d in port.type.tensor_type.shape.dim], np.float32)
        for port in converted.graph.input[1:]
    }
    assert_like_onnx_runtime(tmp_path / "m.onnx", {"x": x[:2], **captured}, tolerance=1e-3)
