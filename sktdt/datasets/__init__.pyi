from ._sample import load_sample as load_sample
