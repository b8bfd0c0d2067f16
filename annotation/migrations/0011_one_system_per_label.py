import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotation', '0010_mend_labels_and_earlier_imports'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='system',
            constraint=models.UniqueConstraint(models.F('study'), models.Case(models.When(then='name', version=1), default=django.db.models.functions.text.Concat('name', models.Value(' (v'), 'version', models.Value(')'), output_field=models.CharField())), name='one_system_per_label'),
        ),
    ]
