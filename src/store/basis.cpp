#include "store/basis.h"

#include <array>

#include "core/text.h"
#include "data/data_loader.h"

namespace helmholtz {
namespace {

constexpr std::array<std::string_view, 4> kRoleNames{"train", "valid", "test", "other"};

std::string space_of(const RunIdentity& run) {
  const DataSettings& data = run.settings.data;
  if (data.input == Input::reals) {
    return fmt::format("{} dimensions at contrast {}, whitened on {}{}{}", *data.dimensions,
                       data.contrast, fitted_rows_of(run),
                       data.shrinkage == 0.0 || data.warp != Warping::none
                           ? ""
                           : fmt::format(" with shrinkage {}", *data.shrinkage),
                       data.warp == Warping::none ? "" : ", warped");
  }
  if (const KindSettings& kinds = data.kinds; kinds != KindSettings{})
    return fmt::format("cells; categorical {}; ordinal {}; real {}; gaps as levels {}",
                       kinds.categorical, kinds.ordinal, kinds.real, kinds.gap_is_level);
  if (data.binarize == Binarize::none) return "bits";
  const bool cuts = data.binarize == Binarize::threshold;
  return fmt::format(
      "bits {} {}", cuts ? "above" : fmt::format("drawn by seed {} up to", data.seed),
      data.scales_each_column ? "the scales of " + fitted_rows_of(run)
                              : fmt::format("{}", cuts ? *data.threshold : *data.white));
}

std::string rows_of(const DataSettings& data, const std::string& fingerprint, DataRole role) {
  if (fingerprint != kBars)
    return data.dequantize ? fingerprint + " with rounding noise" : fingerprint;
  return fmt::format("{} {} images of {} bars at {} with noise {}{}, by seed {}",
                     data.final_examples, role == DataRole::valid ? "validation" : "test",
                     data.bars.size, data.bars.bar_probability, data.bars.noise_probability,
                     data.bars.shuffle_pixels ? ", shuffled" : "", data.seed);
}

}  // namespace

std::string training_rows_of(const RunIdentity& run) {
  const DataSettings& data = run.settings.data;
  const std::string file = fingerprint_part(run.fingerprint, "data");
  return gives_up_rows(data) && data.holdout > 0
             ? fmt::format("{} less {} by seed {}", file, data.holdout, data.seed)
             : file;
}

bool are_rows_of(const std::string& training_rows, const std::string& fingerprint) {
  return fingerprint != kBars && (training_rows + ' ').starts_with(fingerprint + ' ');
}

std::string fitted_rows_of(const RunIdentity& run) {
  return run.parent.training_rows.empty() ? training_rows_of(run) : run.parent.training_rows[0];
}

std::string_view name_of(DataRole role) { return kRoleNames.at(size_t(role)); }
DataRole role_named(std::string_view name) { return enum_named<DataRole>(kRoleNames, name); }

std::string Basis::for_figure(const std::string& name) const {
  const FigureKind kind = kind_of(name);
  return fmt::format("{}; {}; {}", data, kind.depends_on_space ? space : "",
                     kind.depends_on_effort ? effort : "");
}

Basis basis_of_split(const RunIdentity& run, DataRole role, const std::string& effort) {
  const std::string file = fingerprint_part(run.fingerprint, std::string(name_of(role)));
  std::string rows = rows_of(run.settings.data, file, role);
  if (role == DataRole::train) rows = "a sample of " + training_rows_of(run);
  if (role == DataRole::valid && file == "none") rows = "the rest of " + training_rows_of(run);
  return {role, rows, space_of(run), effort};
}

Basis basis_of_data(const RunIdentity& run, const std::string& fingerprint,
                    const std::string& effort) {
  auto role = DataRole::other;
  for (const std::string& rows : run.parent.training_rows) {
    if (are_rows_of(rows, fingerprint)) role = DataRole::train;
  }
  for (const auto& [option, own] :
       {std::pair("test", DataRole::test), {"valid", DataRole::valid}, {"data", DataRole::train}}) {
    if (fingerprint != kBars && fingerprint == fingerprint_part(run.fingerprint, option))
      role = own;
  }
  return {role, rows_of(run.settings.data, fingerprint, role), space_of(run), effort};
}

}  // namespace helmholtz
