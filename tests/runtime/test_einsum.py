import numpy as np
from numpy.lib.stride_tricks import as_strided

from hetk_cli.runtime.einsum import einsum


def test_a_sum_of_no_terms_is_zero_whatever_lies_in_memory():
    memory = np.full((5, 4), np.nan)
    no_columns = as_strided(memory, shape=(5, 0), strides=(0, 0))
    assert einsum("ij,ij->i", no_columns, memory[:, 2:2]).tolist() == [0] * 5
    assert einsum("ij,ij->i", np.eye(2), np.full((2, 2), 3)).tolist() == [3, 3]
