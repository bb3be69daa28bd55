#include "drivers/outputs.h"

#include "data/cell_file.h"

namespace helmholtz {

Flag array_flag() { return {"out", "FILE", "Ending in .csv or, for numbers, .npy, .h5 or .png"}; }
Flag seed_flag() { return {"seed", "N", "Of the draws [1]"}; }

fs::path output_in(const Arguments& arguments, const std::vector<fs::path>& inputs, bool of_cells) {
  fs::path out = arguments.required("out");
  (of_cells ? check_cell_format : check_array_format)(out);
  check_output(out, inputs);
  return out;
}

ArrayPlan plan_of_data(const TrainedModel& model, const std::string& name, size_t rows) {
  const Profile& profile = model.profile;
  return {name,
          rows,
          profile.schema.width(),
          !profile.whitens() && !profile.coding,
          model.settings().data.image,
          false,
          profile.schema.kept_names()};
}

}  // namespace helmholtz
