"""Training's own kernels, against torch's."""

import pytest
import torch
from torch.nn.functional import cross_entropy, linear

from shortmt import devices
from shortmt.training import bfloat16, loss


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_loss_and_its_gradient_are_torchs(smoothing):
    torch.manual_seed(1)
    logits, labels = (40 * torch.randn(3, 4, 50)).requires_grad_(), torch.randint(50, (3, 4))
    labels[0, 2:] = -100
    ours, plain = loss.cross_entropy(logits, labels, -100, smoothing / 50)
    theirs = cross_entropy(logits.mT, labels, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(plain, cross_entropy(logits.mT, labels, reduction="sum"))
    torch.testing.assert_close(*(torch.autograd.grad(3 * one, logits) for one in (ours, theirs)))


@pytest.mark.parametrize("shape", [(5, 7), (32,), (0, 3)])
def test_a_linear_layer_is_exact_on_numbers_that_bfloat16_holds(shape):
    torch.manual_seed(1)
    given = [torch.randint(-2, 3, size).float() for size in ((*shape, 6), (4, 6), (4,))]
    given, gradient = [one.requires_grad_() for one in given], torch.randint(-2, 3, (*shape, 4))
    both = [function(*given) for function in (bfloat16.linear, linear)]
    found = [(one, *torch.autograd.grad(one, given, gradient.float())) for one in both]
    torch.testing.assert_close(*found, rtol=0, atol=0)


def test_rows_are_padded_a_little_to_few_sizes():
    sizes = {count: len(bfloat16._rows(torch.ones(count, 1))) for count in range(256, 4097)}
    assert len(set(sizes.values())) == 65
    assert all(count <= size <= 1.0625 * count for count, size in sizes.items())


def test_dropout_has_its_rate_at_every_place_and_keeps_the_mean():
    torch.manual_seed(1)
    layer, ones = torch.nn.Dropout(0.3), torch.ones(50_001, 4)
    dropped = bfloat16.dropout(layer, ones)
    assert dropped.eq(0).float().mean(0).tolist() == pytest.approx([0.3] * 4, abs=0.01)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert not dropped.equal(bfloat16.dropout(layer, ones))
    assert bfloat16.dropout(layer.eval(), ones).equal(ones)


@pytest.mark.parametrize(
    ("setting", "width", "is_able", "expected"),
    [
        ("auto", 128, True, "bf16"),
        ("auto", 128, False, "fp32"),
        ("auto", 64, True, "fp32"),
        ("fp32", 512, True, "fp32"),
    ],
)
def test_bfloat16_is_used_only_where_it_is_faster(monkeypatch, setting, width, is_able, expected):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: is_able)
    assert bfloat16.precision(setting, width) == expected
