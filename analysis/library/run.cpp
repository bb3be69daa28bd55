#include <helmholtz/helmholtz.h>

#include "core/numbers.h"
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

RowMatrix recognize_rows(const TrainedModel& model, const RowMatrix& rows,
                         const RecognitionRequest& request) {
  const Recognizer recognizer = model.fitted().recognizer(request);
  const size_t width = model.identity.width;
  if (rows.columns != width || rows.values.size() % width != 0)
    refuse("{} values in {} columns are not whole rows of the model's {}", rows.values.size(),
           rows.columns, width);
  RowMatrix results{recognizer.width, {}};
  if (rows.rows() == 0) return results;
  const DataSettings& data = model.settings().data;
  const Examples examples =
      prepare_held_out(check_rows(rows.values, width, takes_only_bits(data)),
                       count_from(0, rows.rows()), data, model.profile, Split::test, Draw::later);
  const size_t block_rows = recognition_block_rows(recognizer);
  for (size_t first = 0; first < examples.count(); first += block_rows)
    append(recognizer.apply(slice_rows(examples, first, block_rows)), results);
  return results;
}

}  // namespace

Run Run::open(const std::string& path, bool last_parameters) {
  Run run;
  run.parts_ = std::make_shared<Parts>(
      Parts{open_trained(path, last_parameters ? Parameters::last : Parameters::best)});
  return run;
}

std::string Run::family() const { return parts_->family().name; }
size_t Run::columns() const { return parts_->identity.width; }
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
  RowMatrix rows{columns(), {}};
  for (size_t first = 0; first < count; first += kSampleBlockRows)
    append(parts_->fitted().sample(std::min(kSampleBlockRows, count - first), seed,
                                   first / kSampleBlockRows),
           rows);
  return rows;
}

}  // namespace helmholtz
