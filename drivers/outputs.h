// What the commands that write rows from a trained model have in common.
#pragma once

#include "data/array_file.h"
#include "drivers/command.h"

namespace helmholtz {

Flag array_flag();
Flag seed_flag();

// --out, which is refused if it is one of the `inputs`, or of no known format.
fs::path output_in(const Arguments& arguments, const std::vector<fs::path>& inputs, bool of_cells);

// For rows that have the model's own columns.
ArrayPlan plan_of_data(const TrainedModel& model, const std::string& name, size_t rows);

}  // namespace helmholtz
