#include <helmholtz/helmholtz.h>

#include "core/numbers.h"
#include "core/text.h"
#include "data/cell_file.h"
#include "formats/text_cells.h"
#include "models/imputation.h"
#include "store/trained_model.h"

namespace helmholtz {

struct Run::Parts : TrainedModel {};

namespace {

void append(const Examples& block, RowMatrix& rows) {
  const std::vector<float> values =
      without_padding(block.binary() ? to_floats(block.bits) : block.values);
  rows.values.insert(rows.values.end(), values.begin(), values.end());
}

Auto<size_t> unless_zero(size_t value) { return value == 0 ? Auto<size_t>() : Auto(value); }

// Checked and stored as a file's rows would be.
template <class Rows>
DataFile as_file(const TrainedModel& model, const Rows& rows, bool as_cells) {
  constexpr bool kHasText = std::is_same_v<Rows, TextRows>;
  const size_t width = model.profile.schema.width();
  const size_t size = [&] {
    if constexpr (kHasText) {
      return rows.cells.size();
    } else {
      return rows.values.size();
    }
  }();
  if (rows.columns != width || size % width != 0)
    refuse("{} values in {} columns are not whole rows of the model's {}", size, rows.columns,
           width);
  if (size == 0) return {};
  const Schema schema = Schema::of_kept(width);
  ReadOptions options = as_cells ? options_for_cells({}, model.profile)
                                 : options_for_later(model.settings().data, model.profile);
  options.layout = {};
  options.schema = &schema;
  return check_rows(width, options, [&](RowSink& sink) {
    if constexpr (kHasText) {
      std::vector<TextCell> row(width);
      for (size_t r = 0; r < rows.rows(); ++r) {
        for (size_t c = 0; c < width; ++c) row[c] = typed_cell(trim(rows.at(r, c)));
        sink.add(row, r + 1);
      }
    } else {
      sink.add(std::span<const float>(rows.values), "row", 1);
    }
  });
}

void append(const CellRow& row, RowMatrix& rows) {
  for (const OwnedCell& cell : row) {
    if (std::isnan(cell.number) && !cell.text.empty())
      refuse("'{}' is no number: use the functions for cells", excerpt(cell.text));
    rows.values.push_back(float(cell.number));
  }
}

void append(const CellRow& row, TextRows& rows) {
  for (const OwnedCell& cell : row) rows.cells.emplace_back(without_apostrophe(text_of(cell)));
}

RowMatrix recognize_rows(const TrainedModel& model, const auto& rows,
                         const RecognitionRequest& request) {
  const Recognizer recognizer = model.fitted().recognizer(request);
  const DataFile file = as_file(model, rows, false);
  const Coding* coding = recognizer.gives_data ? model.profile.coding.get() : nullptr;
  RowMatrix results{coding != nullptr ? coding->columns.size() : recognizer.width, {}};
  if (file.count() == 0) return results;
  const Examples examples =
      prepare_later(file, model.settings().data, model.profile, Split::test, Draw::later);
  const size_t block_rows = recognition_block_rows(recognizer);
  for (size_t first = 0; first < examples.count(); first += block_rows) {
    const Examples block = recognizer.apply(slice_rows(examples, first, block_rows));
    if (coding == nullptr) append(block, results);
    for (size_t r = 0; coding != nullptr && r < block.count(); ++r)
      append(decode_cells(*coding, block.bits[r], nullptr), results);
  }
  return results;
}

// `cells` is the member that holds the values.
template <class Rows, class Cells>
Rows impute_rows(const TrainedModel& model, const Rows& rows, Cells Rows::*cells, size_t draws,
                 uint64_t seed) {
  require_belief_net(model.fitted(), "filling gaps");
  const DataFile file = as_file(model, rows, true);
  Rows all{rows.columns, {}};
  if (file.count() == 0) return all;
  const std::vector<RowFills> fills =
      impute_cells(model.fitted(), file.cells, unless_zero(draws), seed);
  for (size_t draw = 0; draw < std::max<size_t>(draws, 1); ++draw) {
    const size_t start = (all.*cells).size();
    std::ranges::copy(rows.*cells, std::back_inserter(all.*cells));
    for (size_t r = 0; r < fills.size(); ++r) {
      Rows filled;
      if (!fills[r].columns.empty()) append(fills[r].draws[draw], filled);
      for (size_t i = 0; i < fills[r].columns.size(); ++i)
        (all.*cells)[start + r * rows.columns + fills[r].columns[i]] = (filled.*cells)[i];
    }
  }
  return all;
}

template <class Rows>
Rows sample_rows_of(const TrainedModel& model, const GivenCells& given, size_t count,
                    uint64_t seed) {
  Rows rows{model.profile.schema.width(), {}};
  for (size_t first = 0; first < count; first += kSampleBlockRows) {
    for (const CellRow& row :
         sample_cells(model.fitted(), given, std::min(kSampleBlockRows, count - first), seed,
                      first / kSampleBlockRows))
      append(row, rows);
  }
  return rows;
}

}  // namespace

Run Run::open(const std::string& path, bool last_parameters) {
  Run run;
  run.parts_ = std::make_shared<Parts>(
      Parts{open_trained(path, last_parameters ? Parameters::last : Parameters::best)});
  return run;
}

std::string Run::family() const { return parts_->family().name; }
size_t Run::columns() const { return parts_->profile.schema.width(); }
std::vector<std::string> Run::column_names() const { return parts_->profile.schema.kept_names(); }
std::vector<size_t> Run::layer_widths() const { return parts_->settings().model.widths(); }

std::vector<float> Run::log_likelihoods(const RowMatrix& rows, size_t samples) const {
  return recognize(rows, "log-likelihood", samples).values;
}

RowMatrix Run::activities(const RowMatrix& rows, size_t layer, size_t samples) const {
  return recognize_rows(*parts_, rows, {"activities", layer, unless_zero(samples)});
}

RowMatrix Run::recognize(const RowMatrix& rows, const std::string& output, size_t samples) const {
  return recognize_rows(*parts_, rows, {output, {}, unless_zero(samples)});
}

RowMatrix Run::sample(size_t count, uint64_t seed) const {
  if (parts_->profile.coding) return sample_rows_of<RowMatrix>(*parts_, {}, count, seed);
  RowMatrix rows{columns(), {}};
  for (size_t first = 0; first < count; first += kSampleBlockRows)
    append(parts_->fitted().sample(std::min(kSampleBlockRows, count - first), seed,
                                   first / kSampleBlockRows),
           rows);
  return rows;
}

std::vector<float> Run::score_cells(const TextRows& rows, size_t samples) const {
  return recognize_rows(*parts_, rows, {"log-likelihood", {}, unless_zero(samples)}).values;
}

TextRows Run::impute_cells(const TextRows& rows, size_t draws, uint64_t seed) const {
  return impute_rows(*parts_, rows, &TextRows::cells, draws, seed);
}

RowMatrix Run::impute(const RowMatrix& rows, size_t draws, uint64_t seed) const {
  return impute_rows(*parts_, rows, &RowMatrix::values, draws, seed);
}

TextRows Run::sample_cells(size_t count, const std::map<std::string, std::string>& given,
                           uint64_t seed) const {
  require_belief_net(parts_->fitted(), "sampling cells");
  return sample_rows_of<TextRows>(
      *parts_, given_cells(parts_->profile, {given.begin(), given.end()}), count, seed);
}

}  // namespace helmholtz
