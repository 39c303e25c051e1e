"""The experiments of Wang and Ling (2016) and Rossiello et al. (2016). docs/reproduction.md shows a run."""
