import torch


def nearest(support, labels, query):
    distances = torch.cdist(query, support)
    return torch.stack([-distances[:, labels == k].amin(1) for k in labels.unique()], dim=1)
