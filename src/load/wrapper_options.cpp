#include "load/wrapper_options.h"

#include "check/reject_log.h"
#include "load/control_layout.h"
#include "load/csv_layout.h"
#include "pg/function.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_foreign_table.h"
#include "foreign/foreign.h"
}

namespace restock {
namespace {

// Hands out each option once, so that whatever is left over is unknown.
class Options {
public:
    explicit Options(const List *options) : left_(list_copy(options)) {}

    DefElem *take(const char *name)
    {
        appendStringInfo(known_, "%s%s", known_->len > 0 ? ", " : "", name);
        for (DefElem *option : each<DefElem>(left_)) {
            if (strcmp(option->defname, name) == 0) {
                left_ = list_delete_ptr(left_, option);
                return option;
            }
        }
        return nullptr;
    }

    const char *text(const char *name, const char *fallback = nullptr)
    {
        DefElem *option = take(name);
        return option != nullptr ? defGetString(option) : fallback;
    }

    void refuse_others() const
    {
        if (left_ != NIL)
            ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                    errmsg("invalid option \"%s\"", linitial_node(DefElem, left_)->defname),
                    known_->len > 0 ? errhint("Valid options here are: %s.", known_->data)
                                    : errhint("Only foreign tables take options."));
    }

private:
    List *left_;
    StringInfo known_ = makeStringInfo();
};

CsvOptions take_csv_options(Options &options)
{
    CsvOptions csv;
    for (const auto &[name, member] : {std::pair{"delimiter", &CsvOptions::delimiter},
                                       {"quote", &CsvOptions::quote},
                                       {"null_string", &CsvOptions::null_string},
                                       {"encoding", &CsvOptions::encoding},
                                       {"date_format", &CsvOptions::date_format},
                                       {"decimal_mark", &CsvOptions::decimal_mark},
                                       {"group_mark", &CsvOptions::group_mark}})
        csv.*member = options.text(name, csv.*member);
    if (DefElem *header = options.take("header"))
        csv.header = defGetBoolean(header);
    if (DefElem *trim = options.take("trim_blanks"))
        csv.trim = defGetBoolean(trim);
    csv.skip = pg_strtoint32(options.text("skip", "0"));
    return csv;
}

ExternalTable csv_table(const char *file, Options &options)
{
    auto *layout = make<CsvLayout>(take_csv_options(options));
    options.refuse_others();
    if (file == nullptr)
        ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                errmsg("option \"file\" is required"));
    Vector<InputFile> files;
    files.push_back({InputFile::Place::server, file});
    return {.files = files, .encoding = layout->encoding(), .layout = layout};
}

// From 0. The option may be left out where there is only one.
int chosen_clause(const char *into_table, const ctl::File &control)
{
    const int count = static_cast<int>(control.tables.size());
    const int number = into_table != nullptr ? pg_strtoint32(into_table) : count == 1 ? 1 : 0;
    if (number < 1 || number > count)
        ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
                errmsg("option \"into_table\" must be between 1 and %d", count),
                errdetail("It is the number of an INTO TABLE clause."));
    return number - 1;
}

ExternalTable controlled_table(const char *control, const char *file, Options &options)
{
    const char *into_table = options.text("into_table");
    const std::array overrides{std::pair{"skip", options.text("skip")},
                               std::pair{"load", options.text("load")}};
    options.refuse_others();
    const ControlScript &script = ControlScript::parse_for_scans(control, file);
    for (const auto &[name, value] : overrides)
        if (value != nullptr &&
            script.file().options.set(name, value) != ctl::Options::Outcome::set)
            ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
                    errmsg("option \"%s\" must be a number of records", name));
    return {.files = script.inputs(),
            .encoding = script.encoding(),
            .layout = make<ControlLayout>(script, chosen_clause(into_table, script.file())),
            .runs_user_code = true};
}

} // namespace

ExternalTable ExternalTable::from_options(const List *list)
{
    Options options(list);
    const char *file = options.text("file");
    const char *reject_limit = options.text("reject_limit", "0");
    parse_reject_limit(reject_limit);

    const char *control = options.text("control");
    ExternalTable table =
        control != nullptr ? controlled_table(control, file, options) : csv_table(file, options);
    table.reject_limit = reject_limit;
    return table;
}

ExternalTable ExternalTable::of(Oid foreign_table)
{
    ExternalTable table = from_options(GetForeignTable(foreign_table)->options);
    // The validator checked whoever set the options. Readers need only SELECT on the table.
    for (InputFile &file : table.files)
        if (file.place == InputFile::Place::server)
            file.place = InputFile::Place::granted;
    return table;
}

RESTOCK_FUNCTION(files_validator)
{
    const List *options = untransformRelOptions(PG_GETARG_DATUM(0));
    if (PG_GETARG_OID(1) == ForeignTableRelationId)
        require_readable(ExternalTable::from_options(options).files);
    else
        Options(options).refuse_others();
    PG_RETURN_VOID();
}

} // namespace restock
