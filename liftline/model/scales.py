"""Between business units and the model scale: scaled = (value - centre) / scale.

Target and spend are divided by their largest absolute value in each cell; controls are
standardised. Scales are measured at a fit and frozen with it, so later weeks may exceed 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from liftline.model.dataset import Dataset

# A control whose SD is under this fraction of its size varies only by rounding.
CONSTANT_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Scales:
    target: np.ndarray  # (cell,)
    spend: np.ndarray  # (channel, cell)
    control_centre: np.ndarray  # (control, cell)
    control: np.ndarray  # (control, cell)

    @classmethod
    def measure(cls, data: Dataset) -> Self:
        spread = data.controls.std(axis=-1)
        is_constant = spread <= CONSTANT_TOLERANCE * np.abs(data.controls).max(axis=-1)
        return cls(
            target=_max_abs(data.target),
            spend=_max_abs(data.spend),
            control_centre=data.controls.mean(axis=-1),
            control=np.where(is_constant, 1.0, spread),
        )

    def scale_target(self, target: np.ndarray) -> np.ndarray:
        return target / self.target[..., None]

    def scale_spend(self, spend: np.ndarray) -> np.ndarray:
        return spend / self.spend[..., None]

    def scale_controls(self, controls: np.ndarray) -> np.ndarray:
        return (controls - self.control_centre[..., None]) / self.control[..., None]

    def to_table(self, data: Dataset) -> pd.DataFrame:
        blocks = [
            ("target", (data.target_name,), np.zeros_like(self.target), self.target),
            ("spend", data.channels, np.zeros_like(self.spend), self.spend),
            ("control", data.control_names, self.control_centre, self.control),
        ]
        return pd.concat(
            pd.DataFrame(
                {"role": role, "centre": centre.ravel(), "scale": scale.ravel()},
                index=_by_variable_and_cell(names, data),
            )
            for role, names, centre, scale in blocks
        ).reset_index()


def _by_variable_and_cell(names: tuple[str, ...], data: Dataset) -> pd.MultiIndex:
    return pd.MultiIndex.from_product([names, data.cells], names=["variable", "cell"])


def _max_abs(values: np.ndarray) -> np.ndarray:
    largest = np.abs(values).max(axis=-1)
    return np.where(largest > 0, largest, 1.0)
