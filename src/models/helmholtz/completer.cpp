#include "models/helmholtz/completer.h"

#include "formats/checksum.h"
#include "models/helmholtz/cells.h"

namespace helmholtz {

Completer::Completer(Machine machine) : machine_(std::move(machine)), posterior_(machine_) {}

// The cells that the chain has no need of are drawn in turn.
Explanation::Layer Completer::completed(const Explanation& explanation, Stream& stream) const {
  Explanation::Layer data = explanation.layers[0];
  std::vector<Word> counted = explanation.counted;
  const CellDrawer drawer{machine_, std::span(data.logits).first(machine_.width(0)),
                          data.states.data(), counted.data()};
  for (const size_t column :
       missing_in_turn(*machine_.decisions, machine_.data_direction, counted.data()))
    drawer.draw(column, stream);
  return data;
}

// Without lateral weights an explanation gives each bin's probability, which is less noisy than a
// draw.
std::vector<std::vector<double>> Completer::chances(const DataRows& row,
                                                    std::span<const size_t> columns,
                                                    Stream& stream) {
  constexpr size_t kImputingChains = 16;
  const Decisions& decisions = *machine_.decisions;
  const bool lateral = machine_.has_laterals(0);
  const size_t run = lateral ? 48 : 12;
  const double weight = 1 / double(kImputingChains * run);
  std::vector<std::vector<double>> sums;
  for (const size_t column : columns) sums.emplace_back(decisions.leaves(column));
  posterior_.draw(row, kImputingChains * run, run, stream, [&](const Explanation& explanation) {
    if (lateral) {
      const Explanation::Layer data = completed(explanation, stream);
      for (size_t i = 0; i < columns.size(); ++i)
        sums[i][decisions.leaf_in(columns[i], data.states.data())] += weight;
    } else {
      for (size_t i = 0; i < columns.size(); ++i)
        decisions.add_chances(columns[i], explanation.layers[0].logits.data(), weight, sums[i]);
    }
  });
  return sums;
}

BitMatrix Completer::draw(const DataRows& row, size_t count, Stream& stream) {
  BitMatrix drawn(0, row.states.cols);
  posterior_.draw(row, count, 1, stream, [&](const Explanation& explanation) {
    const Explanation::Layer data = completed(explanation, stream);
    drawn.reshape(drawn.rows() + 1, drawn.cols());
    std::ranges::copy(data.states, drawn[drawn.rows() - 1]);
  });
  return drawn;
}

BitMatrix Completer::for_recognition(const Examples& rows, uint64_t seed) {
  const Decisions& decisions = *machine_.decisions;
  BitMatrix seen = rows.bits;
  std::vector<Word> unused(words_for(seen.cols()));
  for (size_t r = 0; r < rows.counted.rows(); ++r) {
    std::vector<size_t> columns = decisions.missing_columns(rows.counted[r]);
    std::erase_if(columns, [&](size_t column) { return decisions.gap_units.contains(column); });
    if (columns.empty()) continue;
    Stream stream(seed, Purpose::annealing, 1, checksum(bytes_of(rows.bits.view().row(r))));
    const auto found = chances(rows.rows().slice(r, 1), columns, stream);
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto likeliest = size_t(std::ranges::max_element(found[i]) - found[i].begin());
      Decisions::follow(decisions.paths(columns[i])[likeliest], seen[r], unused.data());
    }
  }
  return seen;
}

}  // namespace helmholtz
