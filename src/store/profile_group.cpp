#include "store/profile_group.h"

#include <array>

#include "core/error.h"
#include "core/text.h"
#include "data/bars.h"
#include "store/coding_group.h"

namespace helmholtz {
namespace {

constexpr std::array<std::string_view, 3> kHeaderNames{"none", "numbered", "named"};
constexpr std::array<std::string_view, 3> kUseNames{"kept", "dropped", "index"};

void write_schema(const hdf5::Node& group, const Schema& schema) {
  group.set("header", kHeaderNames.at(size_t(schema.header)));
  if (schema.width() == schema.columns.size()) return;
  std::vector<std::string> names;
  std::vector<std::string> uses;
  for (const Schema::Column& column : schema.columns) {
    names.push_back(column.name);
    uses.emplace_back(kUseNames.at(size_t(column.use)));
  }
  const hdf5::Node scale = group.add_scale("file_column", names.size());
  group.add_texts("file_column_names", names, scale);
  group.add_texts("file_column_uses", uses, scale);
}

Schema read_schema(const hdf5::Node& group, size_t width) {
  Schema schema = Schema::of_kept(width, group.has("column_names") ? group["column_names"].texts()
                                                                   : std::vector<std::string>());
  if (!group.has_attribute("header")) return schema;
  schema.partial = false;
  schema.header = enum_named<Header>(kHeaderNames, group.text("header"));
  if (!group.has("file_column_uses")) return schema;
  const std::vector<std::string> names = group["file_column_names"].texts();
  schema.columns.clear();
  for (const std::string& use : group["file_column_uses"].texts())
    schema.columns.push_back(
        {names.at(schema.columns.size()), enum_named<Schema::Use>(kUseNames, use)});
  return schema;
}

Whitening read_whitening(const hdf5::Node& root, const DataSettings& settings, size_t width) {
  Whitening whitening{Matrix(1, width), Matrix(width, settings.dimensions), settings.contrast};
  root["whitening/mean"].read_into(whitening.mean);
  root["whitening/matrix"].read_into(whitening.matrix);
  whitening.gain = root["whitening/gain"].values<float>().at(0);
  return whitening;
}

}  // namespace

void write_profile(const hdf5::Node& root, const Profile& profile) {
  if (profile.training_rows == 0) return;
  const hdf5::Node group = root.add_group("data");
  const hdf5::Node columns = group.add_scale("column", profile.schema.width());
  group.set_integer("training_rows", profile.training_rows);
  if (const auto names = profile.schema.kept_names(); !names.empty())
    group.add_texts("column_names", names, columns);
  if (!profile.schema.partial) write_schema(group, profile.schema);
  const auto add = [&](const char* name, const auto& values) {
    if (!values.empty()) group.add_array(name, values.data(), {&columns});
  };
  if (!profile.coding) add("means", profile.means);
  if (profile.coding)
    write_coding(group.add_group("coding"), *profile.coding, profile.means, columns);
  add("tolerance", profile.tolerance);
  add("step", profile.rounding.steps);
  add("anchor", profile.rounding.anchors);
  if (!profile.warp.is_identity()) {
    const hdf5::Node knots = group.add_scale("knot", profile.warp.inputs.cols());
    const hdf5::Node axes = group.add_scale("axis", profile.unwarped.matrix.cols());
    group.add_array("warp_inputs", without_padding(profile.warp.inputs).data(), {&columns, &knots});
    group.add_array("warp_outputs", without_padding(profile.warp.outputs).data(),
                    {&columns, &knots});
    group.add_array("unwarped_mean", profile.unwarped.mean[0], {&columns});
    group.add_array("unwarped_matrix", without_padding(profile.unwarped.matrix).data(),
                    {&columns, &axes});
  }
  add("black", profile.grey.black);
  add("white", profile.grey.white);
  if (profile.grey.white.empty()) return;
  group.set_number("least", profile.grey.least);
  group.set_number("most", profile.grey.most);
  group.set_number("typical_peak", profile.grey.typical_peak);
}

Profile read_profile(const hdf5::Node& root, const DataSettings& settings, size_t width) {
  Profile profile{Schema::of_kept(width)};
  if (settings.train == kBars) profile.means = BarsGenerator(settings.bars, settings.seed).means();
  if (settings.binarize != Binarize::none) profile.grey = shared_grey_scale(settings, width);
  if (settings.input == Input::reals) profile.whitening = read_whitening(root, settings, width);
  const bool has_tolerance = root.has("data") && root["data"].has_attribute("training_rows");
  if (profile.whitens() && !has_tolerance && !is_photographs(settings.train))
    profile.tolerance = bound_tolerance(profile.whitening);
  if (!root.has("data")) return profile;
  const hdf5::Node group = root["data"];
  if (group.has("coding")) {
    profile.coding = read_coding(group["coding"]);
    profile.means = group["coding/unit_means"].values<double>();
    if (profile.coding->decisions.width() != width || profile.means.size() != width)
      refuse("data/coding does not fit the model");
    width = profile.coding->columns.size();
  }
  profile.schema = read_schema(group, width);
  if (group.has_attribute("training_rows"))
    profile.training_rows = size_t(group.integer("training_rows"));
  const auto read = [&]<class T>(const char* name, std::vector<T>& values) {
    if (!group.has(name)) return;
    values = group[name].values<T>();
    if (values.size() != width) refuse("data/{} has the wrong shape", name);
  };
  read("means", profile.means);
  read("tolerance", profile.tolerance);
  read("step", profile.rounding.steps);
  read("anchor", profile.rounding.anchors);
  if (group.has("knot")) {
    const Matrix knots(width, group["knot"].shape().at(0));
    profile.warp = {knots, knots};
    profile.unwarped = profile.whitening;  // for its shape
    group["warp_inputs"].read_into(profile.warp.inputs);
    group["warp_outputs"].read_into(profile.warp.outputs);
    group["unwarped_mean"].read_into(profile.unwarped.mean);
    group["unwarped_matrix"].read_into(profile.unwarped.matrix);
  }
  read("black", profile.grey.black);
  read("white", profile.grey.white);
  if (!group.has("white")) return profile;
  profile.grey.least = float(group.number("least"));
  profile.grey.most = float(group.number("most"));
  profile.grey.typical_peak = float(group.number("typical_peak"));
  return profile;
}

}  // namespace helmholtz
