from torch_neuronx.xla_impl.trace import generate_neff as generate_neff

__version__ = "2.8.0"
