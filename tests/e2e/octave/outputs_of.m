function outputs = outputs_of(job)
  submit(job);
  assert(waitForState(job, 'finished', 40));
  outputs = fetchOutputs(job);
end
