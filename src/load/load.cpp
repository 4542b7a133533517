// restock.load()
#include "load/csv_layout.h"
#include "load/loader.h"
#include "pg/function.h"

namespace restock {

RESTOCK_FUNCTION(load)
{
    const Oid target = relation_arg(fcinfo, 0);
    const InputFile file{bool_arg(fcinfo, 16) ? InputFile::Place::client : InputFile::Place::server,
                         text_arg(fcinfo, 1)};
    CsvLayout layout({.delimiter = text_arg(fcinfo, 3),
                      .quote = text_arg(fcinfo, 4),
                      .header = bool_arg(fcinfo, 5),
                      .skip = DatumGetInt32(required_arg(fcinfo, 6)),
                      .null_string = text_arg(fcinfo, 7),
                      .encoding = text_arg(fcinfo, 8),
                      .date_format = optional_text_arg(fcinfo, 9),
                      .decimal_mark = text_arg(fcinfo, 10),
                      .group_mark = text_arg(fcinfo, 13),
                      .trim = bool_arg(fcinfo, 14)});
    const TableLoad table{
        .target = target,
        .layout = &layout,
        .options = {.mode = mode_arg(fcinfo, 2), .duplicates = duplicates_arg(fcinfo, 15)},
        .exceptions_into = optional_text_arg(fcinfo, 11),
        .reject_limit = text_arg(fcinfo, 12)};
    const SetAsideOptions set_aside{.rejected = bool_arg(fcinfo, 17)};

    Input input({&file, 1}, layout.encoding());
    const LoadCounts counts = load_files(input, {&table, 1}, set_aside)[0];
    input.close();
    return_row(fcinfo,
               {counts.read, counts.loaded, counts.rejected, counts.discarded, counts.batch});
    return 0;
}

} // namespace restock
