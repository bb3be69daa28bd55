#include "data/examples.h"

#include <numeric>

#include "math/random.h"

namespace helmholtz {

Examples select_rows(const Examples& examples, std::span<const uint32_t> rows) {
  Examples chosen;
  chosen.image = examples.image;
  const auto gather = [&](const auto& from, auto& to) {
    to.reshape(rows.size(), from.cols());
    for (size_t r = 0; r < rows.size(); ++r) std::ranges::copy(from.view().row(rows[r]), to[r]);
  };
  if (examples.binary()) {
    gather(examples.bits, chosen.bits);
  } else {
    gather(examples.values, chosen.values);
  }
  return chosen;
}

Examples slice_rows(const Examples& examples, size_t first, size_t most) {
  std::vector<uint32_t> rows(std::min(most, examples.count() - first));
  std::iota(rows.begin(), rows.end(), first);
  return select_rows(examples, rows);
}

std::vector<double> column_means(const Examples& examples) {
  std::vector<double> means(examples.width());
  for (size_t r = 0; r < examples.count(); ++r) {
    if (examples.binary()) {
      for_each_one(examples.bits.view().row(r), [&](size_t c) { means[c] += 1; });
    } else {
      for (size_t c = 0; c < means.size(); ++c) means[c] += examples.values[r][c];
    }
  }
  for (double& mean : means) mean /= double(examples.count());
  return means;
}

Examples binarize(const Examples& grey, const DataSettings& settings, Binarize how,
                  uint32_t split) {
  const size_t width = grey.width();
  Examples result;
  result.image = grey.image;
  if (how == Binarize::afresh) {
    result.values = grey.values;
    for (float& value : result.values.view().with_padding()) value /= float(settings.white);
    return result;
  }
  result.bits.reshape(grey.count(), width);
  Floats uniforms(padded(width));
  for (size_t r = 0; r < grey.count(); ++r) {
    if (how == Binarize::once) {
      Stream(settings.seed, Purpose::binarization, split, r).fill_uniform(uniforms);
    }
    for (size_t c = 0; c < width; ++c) {
      const float value = grey.values[r][c];
      set_bit(result.bits[r], c,
              how == Binarize::once ? value >= uniforms[c] * float(settings.white)
                                    : value > float(settings.threshold));
    }
  }
  return result;
}

}  // namespace helmholtz
