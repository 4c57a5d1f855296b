"""The flows under the names that prefect.yaml gives. Prefect imports those with the working folder first in line."""

from importlib import import_module

from venet.packages import prefer_own_packages

prefer_own_packages()
refresh, train, score = (getattr(import_module(f"flows.{name}"), name) for name in ("refresh", "train", "score"))
transcribe = import_module("flows.transcribe").transcribe
