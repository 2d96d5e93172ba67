"""Environment Duels (Jin et al., arXiv 2610.30116): authors ranked by how solvers fare, without and with a hint."""
