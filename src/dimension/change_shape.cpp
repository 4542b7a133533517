#include "dimension/change_shape.h"

namespace restock::dimension {

TupleDesc ChangeShape::row_type_for(const Target &target)
{
    Vector<FormData_pg_attribute> columns;
    for (int i = 0; i < target.columns()->natts; i++)
        columns.push_back(*TupleDescAttr(target.columns(), i));
    Place::add_columns(columns);
    return RejectRow::row_type_for(statement_row_type(columns));
}

ChangeShape::ChangeShape(const Target &target, const Vector<int> &attributes,
                         const Versions *versions, TupleDesc row_type)
    : target(&target), versions(versions), row_type(row_type),
      place_column(target.columns()->natts), overwritten(attributes)
{
    for (int i = 0; i < place_column; i++)
        if (attributes.contains(i) || (versions != nullptr && versions->columns().contains(i)))
            reopened.push_back(i);
}

void ChangeShape::refuse_changed_rows() const
{
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("rows of \"%s\" were changed while the feed was being merged",
                   get_rel_name(target->relid())),
            errhint("Try again."));
}

} // namespace restock::dimension
