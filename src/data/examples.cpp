#include "data/examples.h"

#include <fmt/format.h>

#include "core/numbers.h"
#include "formats/checksum.h"

namespace helmholtz {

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
    if (examples.counted.rows() > 0) gather(examples.counted, chosen.counted);
  } else {
    gather(examples.values, chosen.values);
  }
  for (size_t r = 0; r < rows.size() && !examples.cost_offsets.empty(); ++r)
    chosen.cost_offsets.push_back(examples.cost_offsets[rows[r]]);
  for (size_t r = 0; r < rows.size() && !examples.baseline_costs.empty(); ++r)
    chosen.baseline_costs.push_back(examples.baseline_costs[rows[r]]);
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

std::string fingerprint_of(const Examples& examples) {
  const ConstBits bits = examples.bits;
  const ConstView values = examples.values;
  uint32_t sum = checksum(bytes_of(std::span(bits.data, bits.rows * bits.stride)));
  if (examples.counted.rows() > 0)
    sum =
        checksum(bytes_of(examples.cost_offsets),
                 checksum(bytes_of(std::span(examples.counted[0], bits.rows * bits.stride)), sum));
  const size_t run = values.stride == values.cols ? values.rows : 1;  // rows that lie together
  for (size_t r = 0; r < values.rows; r += run)
    sum = checksum(bytes_of(std::span(values[r], run * values.cols)), sum);
  return fmt::format("{}x{}-{:08x}", examples.count(), examples.width(), sum);
}

bool are_same_rows(const Examples& first, const Examples& second) {
  if (first.count() != second.count() || first.width() != second.width()) return false;
  const auto sorted_rows = [](const Examples& examples) {
    std::vector<std::string_view> rows(examples.count());
    for (size_t r = 0; r < rows.size(); ++r) {
      rows[r] = examples.binary() ? bytes_of(examples.bits.view().row(r))
                                  : bytes_of(examples.values.view().row(r));
    }
    std::ranges::sort(rows);
    return rows;
  };
  return sorted_rows(first) == sorted_rows(second);
}

}  // namespace helmholtz
