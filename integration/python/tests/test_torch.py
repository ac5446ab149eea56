import enzyme_cc as ec
import pytest

torch = pytest.importorskip("torch", reason="only the long tests install PyTorch")


def point(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(1)).requires_grad_()


def test_gradients_of_both_orders(c, product):
    for f, inputs in [(c.rosenbrock, (point(4), 4)), (product, (point(2, 3), point(3), 2, 3))]:
        assert torch.autograd.gradcheck(ec.to_torch(f), inputs)
        assert torch.autograd.gradgradcheck(ec.to_torch(f), inputs)


def test_complex_numbers(c):
    assert torch.autograd.gradcheck(ec.to_torch(c.cube), torch.tensor(1 + 2j, dtype=torch.complex128).requires_grad_())


def test_a_value_and_its_gradient_take_one_run(c):
    before = c.count_runs()
    ec.to_torch(c.rosenbrock)(point(4), 4).backward()
    assert c.count_runs() == before + 1
