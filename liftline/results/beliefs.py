"""The former name of `results.priors`. Delete it once nothing imports it."""

from liftline.results.priors import priors_table as priors_table
