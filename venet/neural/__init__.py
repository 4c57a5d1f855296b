"""Pretrained networks and the devices that they run on: the sentence encoder and the reranker."""
