#include "data/examples.h"

#include <numeric>

#include "math/random.h"

namespace helmholtz {

std::vector<uint32_t> count_from(size_t first, size_t count) {
  std::vector<uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Examples select_rows(const Examples& examples, std::span<const uint32_t> rows) {
  Examples chosen;
  chosen.image = examples.image;
  const auto gather = [&](const auto& from, auto& to) {
    to.reshape(rows.size(), from.cols());
    for (size_t r = 0; r < rows.size(); ++r) {
      prefetch(from.view().row(rows[std::min(r + 16, rows.size() - 1)]));
      std::ranges::copy(from.view().row(rows[r]), to[r]);
    }
  };
  if (examples.binary()) {
    gather(examples.bits, chosen.bits);
  } else {
    gather(examples.values, chosen.values);
  }
  return chosen;
}

Examples slice_rows(const Examples& examples, size_t first, size_t most) {
  return select_rows(examples, count_from(first, std::min(most, examples.count() - first)));
}

std::vector<double> column_means(const Examples& examples) {
  std::vector<double> means(examples.width());
  for (size_t r = 0; r < examples.values.rows(); ++r)
    std::transform(means.begin(), means.end(), examples.values[r], means.begin(), std::plus());
  constexpr size_t kBlockRows = 1024;
  BitMatrix columns;
  for (size_t first = 0; first < examples.bits.rows(); first += kBlockRows) {
    const size_t rows = std::min(kBlockRows, examples.count() - first);
    transpose(examples.bits.view().slice(first, rows), columns);
    for (size_t c = 0; c < means.size(); ++c) {
      for (const Word word : columns.view().row(c)) means[c] += std::popcount(word);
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
