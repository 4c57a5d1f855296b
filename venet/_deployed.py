"""The flows under the names that prefect.yaml gives. Prefect imports those with the working folder first in line."""

from importlib import import_module

from venet.packages import prefer_own_packages

prefer_own_packages()
refresh = import_module("flows.refresh").refresh
train = import_module("flows.train").train
score = import_module("flows.score").score
transcribe = import_module("flows.transcribe").transcribe
