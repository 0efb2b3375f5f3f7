"""TESVD++."""

from scipy import sparse

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models.trustsvd import TrustSVD


class TrusteeSVD(TrustSVD):
    """TrustSVD on the reversed graph: a user is shaped by those who trust them."""

    def graph(self, data: Dataset) -> sparse.csr_array:
        return super().graph(data).T.tocsr()
