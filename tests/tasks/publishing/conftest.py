from tests.support.lakes import without_catalog_trial

__all__ = ["without_catalog_trial"]
