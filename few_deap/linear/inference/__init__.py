"""Unpenalised coefficients with robust standard errors, for terms fixed beforehand."""
