"""HeadLocNet's loss: heat maps, votes and content."""

from __future__ import annotations

import torch
from torch.nn import functional as F

from cochlearct.landmarks import COCHLEA
from cochlearct.locating.network import Maps

_FAR_MM = 1e3
_VOTE_WEIGHTS = (0.5, 1.0, 0.7, 1.0, 2.0, 1.0, 1.0)  # by how sure the labels are, and the cochlea matters most


def locator_loss(
    maps: Maps, landmarks: torch.Tensor, present: torch.Tensor, sigma_mm: float
) -> dict[str, torch.Tensor]:
    """Landmarks are (batch, ears, 7, 3) and `present` is (batch, ears); NaN in either is left out of the loss."""
    absent = (present == 0)[..., None]
    known = landmarks[..., 0].isfinite() & ~absent
    truth = torch.where(known[..., None], landmarks, _FAR_MM)[:, None, None, None]
    near = (-((maps.cells[..., None, None, :] - truth).square().sum(-1) / (2 * sigma_mm**2)).clamp(max=20)).exp()

    judged = (absent | (known & (present == 1)[..., None]))[:, None, None, None]
    errors = F.binary_cross_entropy_with_logits(maps.heat, near, reduction="none")
    heat = (errors * judged).sum() / (len(present) * 7 * 30)

    # Cells at the cochlea vote for every landmark, which is how one outside the field is found.
    voters = (near + near[..., COCHLEA, None]) * known[:, None, None, None] * near.new_tensor(_VOTE_WEIGHTS)
    voters = voters * (voters > 0.01)
    distance = ((maps.votes - truth).square().sum(-1) + 0.01).sqrt()
    votes = (voters * distance).sum() / (voters.sum() + 1)

    ears = present.shape[1]
    bits = (torch.arange(2**ears, device=present.device)[:, None] >> torch.arange(ears, device=present.device)) & 1
    allowed = ((bits == present[:, None]) | present[:, None].isnan()).all(-1)
    content = -maps.content.log_softmax(-1).masked_fill(~allowed, -1e4).logsumexp(-1).mean()
    return {"heat": heat, "votes_mm": votes, "content": content}
