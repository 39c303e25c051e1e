"""The experiments of Wang and Ling (2016) and Rossiello et al. (2016). See docs/reproduction.md."""
