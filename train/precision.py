"""The type in which the recipes multiply matrices."""

import os

import torch

# Several times as fast on a CPU with AMX or AVX-512 BF16, and far slower on most others.
PRODUCTS = torch.bfloat16 if os.environ.get("TRAIN_BFLOAT16") else torch.float32
