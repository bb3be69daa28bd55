#include "math/nearest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/dense.h"

namespace helmholtz {

// The nearest has the least |centre|^2 - 2 <point, centre>. The points run along the rows here, so
// that the search is a loop of vectors.
std::vector<uint32_t> nearest_centres(ConstView points, ConstView centres) {
  Matrix products(centres.rows, points.rows);
  multiply(centres, transposed(points), products, -2);
  std::vector<float> least(points.rows, INFINITY);
  std::vector<uint32_t> nearest(points.rows);
  for (uint32_t k = 0; k < centres.rows; ++k) {
    const float square =
        std::inner_product(centres[k], centres[k] + centres.cols, centres[k], 0.0F);
    const float* row = products[k];
    for (size_t p = 0; p < points.rows; ++p) {
      const float distance = square + row[p];
      nearest[p] += uint32_t(distance < least[p]) * (k - nearest[p]);
      least[p] = std::min(least[p], distance);
    }
  }
  return nearest;
}

}  // namespace helmholtz
