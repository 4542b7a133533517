#include "load/csv_layout.h"

#include "load/file_rows.h"
#include "pg/names.h"

#include "core/ascii.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
}

namespace restock {
namespace {

void require_option(bool holds, const char *option, const char *value, const char *rule)
{
    if (!holds)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for \"%s\": \"%s\"", option, value), errhint("%s", rule));
}

// Runs take(bytes, ends_file) until it takes some bytes. False at the end of the file.
template <typename Take>
bool consume_with(Input &input, Take &&take)
{
    CHECK_FOR_INTERRUPTS();
    for (;; input.extend()) {
        const size_t taken = input.window().empty() ? 0 : take(input.window(), input.ends_file());
        input.consume(taken);
        if (taken > 0 || input.ends_file())
            return taken > 0;
    }
}

const char *folded(const char *name)
{
    return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

class Header {
public:
    Header(Relation table, const char *file) : table_(table), file_(file) {}

    // Reads the first record that is not blank; there may be none.
    void read(core::CsvFormat &format, Input &input)
    {
        const std::span fields(allocate<core::Field>(core::max_fields), core::max_fields);
        ServerRecordBatch &memory = *make<ServerRecordBatch>(0);
        core::CsvFormat::Scan scan;
        std::string_view bytes;
        do {
            if (!consume_with(input, [&](std::string_view window, bool ends_file) {
                    scan = format.read_header(window, ends_file, fields, memory);
                    bytes = window.substr(0, scan.length);
                    return scan.length;
                }))
                return;
        } while (scan.blank);

        text_ = input.encoding().readable_record(bytes);
        is_decodable_ = input.encoding().decode(bytes).has_value();
        if (scan.fault != nullptr)
            ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
                    errmsg("the header of file \"%s\" is malformed", file_),
                    errdetail("%s The header is: %s", scan.fault, clipped(text_)),
                    errhint("Check delimiter and quote. If it is a title, set skip."));
        if (scan.filled > core::max_fields)
            ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    errmsg("the header of file \"%s\" has more fields than the limit of %d", file_,
                           core::max_fields));
        for (const core::Field field : fields.first(scan.filled))
            names_.push_back(input.encoding().readable(core::ascii::trim(field)));
    }

    // The column of each field, or -1 for a field with no name.
    Vector<int> columns() const
    {
        TupleDesc row_type = RelationGetDescr(table_);
        Vector<const char *> folded_names;
        for (int i = 0; i < row_type->natts; i++)
            folded_names.push_back(folded(column_name(row_type, i)));
        Vector<int> columns;
        for (const char *name : names_)
            columns.push_back(find(name, folded_names));

        for (size_t i = 0; i < columns.size(); i++) {
            if (columns[i] < 0 && *names_[i] != '\0')
                ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                        errmsg("column \"%s\" of relation \"%s\" does not exist",
                               clipped(names_[i]), RelationGetRelationName(table_)),
                        errdetail("The header of file \"%s\" is: %s", file_, clipped(text_)),
                        errhint("%s", advice(names_[i], columns)));
            if (columns[i] >= 0 && std::count(columns.begin(), columns.begin() + i, columns[i]) > 0)
                ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                        errmsg("the header of file \"%s\" has column \"%s\" more than once", file_,
                               names_[i]));
        }
        return columns;
    }

private:
    // Exactly, or else the only column whose name differs in case alone.
    int find(const char *name, std::span<const char *const> folded_names) const
    {
        name = pnstrdup(name, pg_mbcliplen(name, static_cast<int>(strlen(name)), NAMEDATALEN - 1));
        TupleDesc row_type = RelationGetDescr(table_);
        if (const int exact = find_column(row_type, name); exact >= 0)
            return exact;
        const char *wanted = folded(name);
        int found = -1;
        for (int i = 0; i < row_type->natts; i++) {
            if (TupleDescAttr(row_type, i)->attisdropped || strcmp(folded_names[i], wanted) != 0)
                continue;
            if (std::exchange(found, i) >= 0)
                ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                        errmsg("\"%s\" in the header of file \"%s\" could be several columns", name,
                               file_));
        }
        return found;
    }

    const char *advice(const char *name, const Vector<int> &columns) const
    {
        if (!is_decodable_)
            return "The header is not valid text. If the file is in another encoding, set "
                   "encoding.";
        if (std::ranges::any_of(columns, [](int column) { return column >= 0; }))
            return "Fields are matched to columns by their names in the header.";
        if (pg_strncasecmp(name, "sep=", 4) == 0)
            return "This line names the delimiter. Set delimiter to that, and skip to 1.";
        const char *other = names_.size() == 1 ? strpbrk(name, ";\t|,") : nullptr;
        return psprintf("%s%s",
                        other == nullptr ? ""
                        : *other == '\t' ? "If tabs separate the fields, set delimiter to '\\t'. "
                                         : psprintf("If \"%c\" separates the fields, set delimiter "
                                                    "to that. ",
                                                    *other),
                        "If a title comes first, set skip to its number of lines. If the file has "
                        "no header, set header to false.");
    }

    Relation table_;
    const char *file_;
    const char *text_ = "";
    bool is_decodable_ = true;
    Vector<const char *> names_;
};

Vector<int> columns_by_position(TupleDesc row_type)
{
    Vector<int> columns;
    for (int i = 0; i < row_type->natts; i++)
        if (!TupleDescAttr(row_type, i)->attisdropped &&
            TupleDescAttr(row_type, i)->attgenerated == '\0')
            columns.push_back(i);
    return columns;
}

bool is_mark(const char *text, const char *allowed)
{
    return strlen(text) == 1 && strchr(allowed, *text) != nullptr;
}

} // namespace

CsvLayout::CsvLayout(const CsvOptions &options)
    : options_(options), encoding_(options.encoding),
      spelling_{options.date_format, *options.decimal_mark, *options.group_mark, true}
{
    const char *delimiter = strcmp(options.delimiter, "\\t") == 0 ? "\t" : options.delimiter;
    const char quote = *options.quote;
    require_option(*delimiter != '\0' && strpbrk(delimiter, "\r\n") == nullptr, "delimiter",
                   delimiter, "Use one or more characters, and no line end.");
    require_option(quote == '\0' || (strlen(options.quote) == 1 && quote > ' ' && quote <= '~' &&
                                     strchr(delimiter, quote) == nullptr),
                   "quote", options.quote,
                   "Use one ASCII character that is not in the delimiter, or '' for none.");
    require_option(strstr(options.null_string, delimiter) == nullptr &&
                       strpbrk(options.null_string, psprintf("\r\n%s", options.quote)) == nullptr,
                   "null_string", options.null_string,
                   "It cannot hold the delimiter, the quote or a line end.");
    require_option(options.skip >= 0, "skip", psprintf("%d", options.skip),
                   "Give the number of lines before the header or the data.");
    require_option(is_mark(options.decimal_mark, ".,"), "decimal_mark", options.decimal_mark,
                   "Use '.' or ','.");
    require_option(*options.group_mark == '\0' || (is_mark(options.group_mark, ".,' _") &&
                                                   *options.group_mark != *options.decimal_mark),
                   "group_mark", options.group_mark,
                   "Use a point, comma, apostrophe, space or underscore that is not decimal_mark.");
    if (options.date_format != nullptr)
        compile_date_mask(options.date_format);

    dialect_ = {encoding_.encode(delimiter), quote, encoding_.encode(options.null_string),
                options.trim};
    // In UTF-8, no character's bytes occur within others.
    if (PG_ENCODING_IS_CLIENT_ONLY(encoding_.id()) ||
        (encoding_.id() != PG_UTF8 && !pg_is_ascii(delimiter))) {
        dialect_.encoding = encoding_.id();
        dialect_.character_length = pg_encoding_mblen;
    }
}

FilePlan CsvLayout::plan(Relation table, Input &input)
{
    auto *format = make<core::CsvFormat>(dialect_);
    input.next_file();
    const auto skip_line = [&](std::string_view bytes, bool ends_file) {
        return format->skip_line(bytes, ends_file);
    };
    for (int line = 0; line < options_.skip && consume_with(input, skip_line);)
        line++;

    Header header(table, input.file_name(0));
    if (options_.header)
        header.read(*format, input);
    const Vector<int> columns =
        options_.header ? header.columns() : columns_by_position(RelationGetDescr(table));

    FilePlan plan{format, {}};
    plan.columns.resize(RelationGetNumberOfAttributes(table));
    Vector<int> unnamed;
    for (int field = 0; field < std::ssize(columns); field++) {
        if (columns[field] < 0)
            unnamed.push_back(field);
        else
            plan.columns[columns[field]] = make_field_reader(
                field, FieldTarget::column_of(table, columns[field]), input.encoding(), spelling_);
    }
    format->expect_fields(static_cast<int>(columns.size()), unnamed);
    return plan;
}

} // namespace restock
