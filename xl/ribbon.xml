<?xml version="1.0" encoding="UTF-8"?>
<customUI xmlns="http://schemas.microsoft.com/office/2006/01/customui">
  <ribbon>
    <tabs>
      <tab id="sejxl_tab" label="SEJ">
        <group id="sejxl_study" label="Study">
          <menu id="sejxl_new" label="New workbook" size="large" imageMso="FileNew"
                supertip="Start a study from a template."><!-- templates --></menu>
          <button id="sejxl_check" label="Check inputs" size="large" imageMso="ErrorChecking"
                  tag="check" onAction="SejRunButton"
                  supertip="List what is wrong with this workbook's tables, and go to the first problem."/>
        </group>
        <group id="sejxl_gather" label="Forms">
          <button id="sejxl_assign" label="Assign reviewers" size="large" imageMso="AddressBook"
                  tag="assign" onAction="SejRunButton"
                  supertip="Assign reviewers to proposals, in a new copy of this review."/>
          <menu id="sejxl_forms" label="Make forms" size="large" imageMso="FileSendAsAttachment"
                supertip="Write a form without macros for each expert or reviewer.">
            <button id="sejxl_forms_first" label="First round" tag="forms first" onAction="SejRunButton"/>
            <button id="sejxl_forms_second" label="Second round, with the group's answers"
                    tag="forms second" onAction="SejRunButton"/>
          </menu>
          <button id="sejxl_collect" label="Collect forms" size="large" imageMso="Consolidate"
                  tag="collect" onAction="SejRunButton"
                  supertip="Put the entries of returned forms into a new copy of this study."/>
        </group>
        <group id="sejxl_results" label="Results">
          <button id="sejxl_write" label="Write results" size="large" imageMso="ChartInsert"
                  tag="results" onAction="SejRunButton"
                  supertip="Add the results to this workbook as values. Only sheets that this button wrote before are replaced."/>
          <menu id="sejxl_report" label="Word report" size="large" imageMso="ExportWord"
                supertip="Write the results as a document for a client or a committee.">
            <button id="sejxl_report_codes" label="With codes for people, and a private key"
                    tag="report codes" onAction="SejRunButton"/>
            <button id="sejxl_report_names" label="With people's names" tag="report names" onAction="SejRunButton"/>
          </menu>
          <button id="sejxl_feedback" label="Feedback and letters" size="large" imageMso="ReviewNewComment"
                  tag="feedback" onAction="SejRunButton"
                  supertip="Write private feedback for each expert or reviewer, and a letter for each applicant."/>
          <button id="sejxl_folder" label="Run a folder" size="large" imageMso="FileOpen"
                  tag="run" onAction="SejRunButton"
                  supertip="Analyse every study in a folder, and open the summary."/>
        </group>
        <group id="sejxl_share" label="Share">
          <menu id="sejxl_anonymise" label="Anonymise" size="large" imageMso="FileDocumentInspect"
                supertip="Write a copy to publish, with codes in place of names, and a private key.">
            <button id="sejxl_anonymise_people" label="Experts or reviewers"
                    tag="anonymise people" onAction="SejRunButton"/>
            <button id="sejxl_anonymise_subjects" label="Reviewers and proposals"
                    tag="anonymise subjects" onAction="SejRunButton"/>
          </menu>
          <menu id="sejxl_convert" label="Convert" size="large" imageMso="FileSaveAs"
                supertip="Exchange studies with other programs.">
            <button id="sejxl_import" label="A file, to a workbook" tag="import" onAction="SejRunButton"/>
            <!-- formats -->
          </menu>
        </group>
        <group id="sejxl_support" label="Support">
          <button id="sejxl_repair" label="Repair formulas" imageMso="Refresh"
                  tag="repair" onAction="SejRunButton"
                  supertip="Make SEJ formulas from another computer work on this one."/>
          <button id="sejxl_selftest" label="Self-test" imageMso="AcceptInvitation"
                  tag="selftest" onAction="SejRunButton"
                  supertip="Open a workbook that shows a pass or a fail for each function."/>
          <button id="sejxl_doctor" label="Doctor" imageMso="TraceError"
                  tag="doctor" onAction="SejRunButton"
                  supertip="Look for every known reason why the add-in might not work."/>
          <button id="sejxl_help" label="Help" size="large" imageMso="Help"
                  tag="help" onAction="SejRunButton"
                  supertip="Show every function with its arguments."/>
        </group>
      </tab>
    </tabs>
  </ribbon>
</customUI>
