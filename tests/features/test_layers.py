import numpy as np
import pytest

from earmark.features.layers import Layer


def random(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("outputs", [5, 32, 70])
@pytest.mark.parametrize(("size", "stride"), [((6, 4), (2, 2)), ((4, 3), (2, 2)), ((3, 3), (1, 2)), ((3, 1), (1, 1))])
def test_a_convolution_equals_its_plain_twin(size, stride, outputs):
    values, weight, bias = random(13, 8, 3), random(*size, 3, outputs), random(outputs)
    times, bands = range(0, 14 - size[0], stride[0]), range(0, 9 - size[1], stride[1])
    plain = [[np.tensordot(values[t : t + size[0], b : b + size[1]], weight, 3) + bias for b in bands] for t in times]
    assert Layer.of(weight, bias)(values, stride) == pytest.approx(np.array(plain), abs=1e-4)


@pytest.mark.parametrize("rows", [0, 1, 6, 7])
def test_a_dense_layer_is_a_matrix_product(rows):
    values, weight, bias = random(rows, 9), random(9, 20), random(20)
    assert Layer.of(weight, bias)(values, relu=True) == pytest.approx((values @ weight + bias).clip(0), abs=1e-5)


def test_values_of_another_width_are_refused():
    with pytest.raises(ValueError, match="takes 9 inputs, not 8"):
        Layer.of(random(9, 20), random(20))(random(4, 8))
