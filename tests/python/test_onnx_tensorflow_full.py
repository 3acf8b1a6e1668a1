"""Channels-last graphs from tf2onnx. TensorFlow's own requirements clash with others, so it is optional."""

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
    tf2onnx.convert.from_function(
        tf.function(lambda x: model(x)), signature, output_path=str(tmp_path / "m.onnx")
    )
    assert_like_onnx_runtime(tmp_path / "m.onnx", {"x": x[:2]}, tolerance=1e-3)
